"""The one way to a person."""
