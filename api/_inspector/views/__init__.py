"""Turns what was read into trees of elements. Nothing here does I/O, so it runs in a thread."""
