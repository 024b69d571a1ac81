"""Random trees of scripted agents."""

from greenroom.simulation._trees.growing import random_agent

__all__ = ["random_agent"]
