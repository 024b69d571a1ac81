"""Connects the kernel, supervision and effects. Its public names are in `greenroom`."""
