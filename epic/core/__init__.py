"""The values, protocols and errors that every layer shares."""
