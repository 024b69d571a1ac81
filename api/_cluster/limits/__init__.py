"""The limits of providers, held by all workers together."""
