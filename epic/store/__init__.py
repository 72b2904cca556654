"""Run folders and the reply cache, in SQLite."""
