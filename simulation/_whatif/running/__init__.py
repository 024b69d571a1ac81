"""Sends arrivals through a real runtime on virtual time, and measures them."""
