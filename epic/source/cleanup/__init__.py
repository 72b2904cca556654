"""Makes a patch fit to merge: finds its dead code, its needless losses, and its tricks on the tests."""
