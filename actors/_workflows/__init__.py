"""Workflows as people define them, and the job that runs their functions."""
