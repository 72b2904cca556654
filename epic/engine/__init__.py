"""The generation loop, which knows nothing of code or models."""
