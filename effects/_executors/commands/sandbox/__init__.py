"""Confines a process with bubblewrap."""
