"""The rules that keep a run on course."""
