"""`epic eval`: scores prompts on models and labelled rows, with no search."""
