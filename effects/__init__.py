"""Touches the world: tools, models and stores. Its public names are in `greenroom`."""
