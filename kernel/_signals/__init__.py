"""Signals: news for a session, which its model reads at the next call."""
