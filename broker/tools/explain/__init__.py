"""The `explain` tool: locate a finding in the source and propose the smallest repair."""
