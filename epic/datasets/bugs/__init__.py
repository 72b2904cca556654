"""Benchmarks of bugs with known fixes."""
