"""The JSON-lines and MCP servers, and the Python client."""
