"""Lent to the project's interpreter, as `_epic_agent`, through a folder on PYTHONPATH.

It must run on Python 3.8, and may import only the standard library, itself and the project's pytest.
"""
