"""Tools: a function, its terms, and its arguments and result as JSON."""
