"""The agent loop: one module for each thing that the kernel decides."""
