"""What the protocols share in reading a reply."""
