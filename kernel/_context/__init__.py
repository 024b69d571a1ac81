"""What a model is shown of a conversation that may be far longer than its window."""
