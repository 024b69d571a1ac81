"""What a tool gives back, and the one way out for it."""
