"""Integration with coding agents: hooks, and installation of agent settings."""
