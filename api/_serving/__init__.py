"""Tools and agents, served to other programs through the one admission pipeline."""
