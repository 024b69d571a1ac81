"""Which runtime works on which tree: heartbeats, adoption and the inputs of other processes."""
