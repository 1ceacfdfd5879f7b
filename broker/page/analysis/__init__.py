"""Visibility analysis shared by all rules. Performs no I/O: all page data comes from fact requests."""
