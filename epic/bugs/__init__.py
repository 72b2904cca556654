"""Makes bugs with known fixes from a healthy project."""
