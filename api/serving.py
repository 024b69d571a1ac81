"""Tools and agents for other programs, over HTTP and MCP, and a check for adapters of your own."""

from greenroom._serving.conformance import check_adapter
from greenroom._serving.grants import Grant
from greenroom._serving.toolbox import Toolbox

__all__ = ["Grant", "Toolbox", "check_adapter"]
