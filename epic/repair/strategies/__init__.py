"""The built-in ways to search for a patch from failing tests. Every file here registers its own.

A strategy takes a `RepairSearch`. It returns at its own limits, or lets AllowanceSpent end it.
"""
