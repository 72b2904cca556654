"""Turn a Python test file into suites, by reading it. It runs only in the sandbox."""
