"""Fact requests, their scheduler and pure analysis of a page's facts."""
