"""The MCP server, over stdio and HTTP, and the web app."""
