"""The rules that say which tools are offered, and which calls may start."""
