"""The guarantees, judged from what the fake world and the store saw."""
