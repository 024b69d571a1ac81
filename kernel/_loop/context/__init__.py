"""The rules that keep a prompt within its window."""
