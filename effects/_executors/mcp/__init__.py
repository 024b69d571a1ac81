"""The tools of MCP servers, as effects."""
