"""What the protocols share in writing a request."""
