"""The files of published benchmarks, as tables."""
