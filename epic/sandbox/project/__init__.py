"""Runs a project's own tests, confined, on a private copy."""
