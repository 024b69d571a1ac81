"""A conversation with one agent at a terminal."""
