"""Runs the real runtime once, in a fake world."""
