"""Long-term memory: what may be written, and what a search may return."""
