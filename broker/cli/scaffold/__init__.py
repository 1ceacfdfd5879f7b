"""Project detection and contract generation for `broker init`."""
