"""The `compare` tool: differences from an approved design or another revision."""
