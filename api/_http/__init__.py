"""What the server, the served tools and the inspector share. It runs on asyncio and on trio."""
