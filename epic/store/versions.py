"""The version of the searches, which each run records."""

SEARCH_VERSION = 2
"""Raise it once in a release that changes what a search asks or decides, a setting, a default or a checksum.

A run from another version keeps its finished items, its replies and its bill, and starts its other items
again. So no old search has to stay in the code. See docs/runs.md.
"""
