"""Changes files: all that a request names, or none."""
