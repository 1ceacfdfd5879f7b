"""A project on disk: contract, lock, preferences, journal and revision."""
