"""Model clients. Only the `providers` modules import an SDK, and they are loaded on the first request."""
