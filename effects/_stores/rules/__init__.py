"""What each write means, once for every built-in store."""
