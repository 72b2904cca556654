"""Ways to select and vary prompts."""
