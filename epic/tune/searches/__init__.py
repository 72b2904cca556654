"""The built-in searches. Each takes a `Tuning`, and returns its finalists with the most promising first."""
