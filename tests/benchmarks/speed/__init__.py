"""What `tests/benchmarks/run` runs."""
