"""Looks for a failure over many runs, and cuts it down."""
