"""A model that runs inside the process, on the CPU."""
