"""Where workers run. An engine takes batches, and yields each one's outcomes as it finishes."""
