"""The owner's preferences. They are declared in `broker.prefs.toml` and take effect once they are in the lock."""
