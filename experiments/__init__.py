"""Benchmarks, studies and their current results."""
