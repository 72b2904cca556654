"""Readers, downloads and the bundled examples."""
