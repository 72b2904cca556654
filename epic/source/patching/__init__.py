"""Reads the edits in a model's reply, for every job that changes existing code. Start at `reply`."""
