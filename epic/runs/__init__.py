"""What every job shares: settings, the open run, workers and progress."""
