"""One self-contained HTML page for a run, a study, or several runs side by side."""
