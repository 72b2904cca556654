"""The built-in ways to search for a patch from a bug report. Every file here registers its own.

A strategy takes an `IssueSearch`. It returns at its own limits, or lets AllowanceSpent end it.
"""
