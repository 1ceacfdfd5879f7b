"""Plan types, the verdict and utilities that every layer uses."""
