"""Stored sessions as wholes: listing, forking, exporting, importing, deleting and pruning."""
