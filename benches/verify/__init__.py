"""Benchmarks of `bt verify`."""
