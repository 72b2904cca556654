"""Runs generated code in confined processes."""
