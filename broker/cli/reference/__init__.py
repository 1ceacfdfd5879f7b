"""Reference documentation, generated from the code so that it stays up to date."""
