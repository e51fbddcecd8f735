"""Benchmarks. Run them with `make bench`."""
