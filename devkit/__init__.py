"""Specs, draws, references and sample volumes: what tests, benchmarks and checks share."""
