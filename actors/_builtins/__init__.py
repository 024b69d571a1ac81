"""The runtime's own tools. They take the same pipeline as any other."""
