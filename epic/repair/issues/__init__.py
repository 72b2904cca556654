"""Repair from a bug report: PatchPilot, Tree of Thoughts and its one-prompt baseline."""
