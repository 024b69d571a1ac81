"""A run in flight: its jobs, its budget, its events and its ending."""
