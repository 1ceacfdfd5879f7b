"""Evaluation of model configurations: pairwise comparison, selector drift and judge calibration."""
