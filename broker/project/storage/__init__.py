"""Project storage: source files, their revision and the journal in `.broker/`."""
