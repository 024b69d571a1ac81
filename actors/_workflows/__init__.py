"""Workflows as people define them, and the tools with which models do."""
