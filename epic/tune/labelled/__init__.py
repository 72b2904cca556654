"""Tuning a user's own prompt on labelled data."""
