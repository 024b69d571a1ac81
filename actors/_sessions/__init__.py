"""Session actors: each owns one kernel."""
