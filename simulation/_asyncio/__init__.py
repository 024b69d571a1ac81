"""Runs asyncio code inside a simulation, on a loop that a trio task steps."""
