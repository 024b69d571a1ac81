"""A run in flight: its jobs, its budget and its ending."""
