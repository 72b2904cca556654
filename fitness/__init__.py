"""Ways to score a prompt."""
