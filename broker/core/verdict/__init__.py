"""Computes a verdict from results and renders its two views. Performs no I/O."""
