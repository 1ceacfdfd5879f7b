"""The `inspect` tool: pure fact tasks that describe a page. Their results are never recorded as evidence."""
