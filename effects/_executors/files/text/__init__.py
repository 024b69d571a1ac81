"""Text as a model sees it, and the bytes that a file keeps it in."""
