"""The one pipeline that every tool call takes, with or without an agent."""
