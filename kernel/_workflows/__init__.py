"""Graphs of agents: what they are, and which node goes next. It knows no effects or events."""
