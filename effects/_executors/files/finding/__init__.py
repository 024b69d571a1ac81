"""Lists and searches a tree."""
