"""The harness judges effect requests, and has an executor perform those that may run."""
