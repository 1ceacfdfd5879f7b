"""The contract: `broker.toml`, its resolved plan and the lock."""
