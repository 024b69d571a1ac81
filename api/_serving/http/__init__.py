"""A toolbox over plain HTTP."""
