"""A toolbox over MCP. It needs the extra `mcp`, so nothing imports this before its first use."""
