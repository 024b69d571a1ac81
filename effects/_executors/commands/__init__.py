"""Runs programs for a model: judged by their arguments, confined, and always stopped."""
