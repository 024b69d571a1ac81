"""Runs one agent over many items, a bounded number at a time."""
