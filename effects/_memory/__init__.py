"""Long-term memory: where it is kept, and how it is searched."""
