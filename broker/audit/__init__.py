"""Site audit: measured rules on every page and, if a model is configured, opinions that cite elements."""
