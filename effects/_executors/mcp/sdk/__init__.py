"""All that imports the MCP SDK, which is optional and takes a second to load."""
