"""The actors that all sessions share, which perform effects."""
