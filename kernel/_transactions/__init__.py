"""Safe resends, staged steps and snapshots, for hosts that drive a kernel by hand."""
