"""`epic tune`: evolves one template for many bugs or tasks."""
