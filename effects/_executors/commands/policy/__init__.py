"""Judges a command by its parsed arguments. It informs approvals, and confines nothing."""
