"""Turns what is stored and what is live into one sequence of events for a watcher."""
