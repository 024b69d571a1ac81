"""Reads a git repository without running anything that the repository names."""
