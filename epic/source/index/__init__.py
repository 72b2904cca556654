"""Find code from a bug report or by name, with no model: see `project.Index`, `ranking` and `tools`."""
