"""Agents over HTTP. It uses a runtime through its handles, so it runs on asyncio and on trio."""
