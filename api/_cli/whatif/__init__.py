"""`greenroom what-if`."""
