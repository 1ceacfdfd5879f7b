"""The receipt: as data, as a human-readable document and as a signed statement."""
