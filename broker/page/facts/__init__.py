"""Fact requests for a page, and their typed answers."""
