"""What each route does. The first line of a handler's docstring is its summary in OpenAPI."""
