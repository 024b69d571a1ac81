"""Long-term memory in a runtime."""
