"""Replay of scripted policies over a scenario corpus, with metrics and reports."""
