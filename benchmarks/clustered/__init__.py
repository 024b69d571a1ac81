"""What the workers of the cluster benchmarks import."""
