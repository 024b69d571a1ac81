"""What all peers share. It runs in their venvs, so it needs only the standard library."""
