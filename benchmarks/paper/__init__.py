"""The experiments of the Watchog paper."""
