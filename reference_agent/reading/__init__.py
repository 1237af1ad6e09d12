"""Using a bundle: validation, lint, status, search and the MCP server."""
