"""EPiC evolves prompts so that a language model writes code for fewer tokens."""
