"""Runtimes on Ray workers. The store decides everything, and Ray carries only what it lacks."""
