"""The job that turns function stubs into code."""
