"""A tree of sessions as JSON Lines."""
