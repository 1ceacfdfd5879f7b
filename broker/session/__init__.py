"""Evaluation of one project against a fact source."""
