"""`epic.optimize`: tunes the named texts and choices of any system, which the user's own function scores."""
