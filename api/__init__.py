"""Greenroom: an actor runtime for LLM agents."""

import lazy_loader

from greenroom import _logs

_logs.set_up()

# The exports are listed in __init__.pyi, and each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
