import warnings

import pytest

from support.loops import loop_factory  # noqa: F401


@pytest.fixture(autouse=True)
def _allow_the_clients_abandoned_generators():
    """The MCP client leaves each stream of events for trio to close, which warns of it."""
    warnings.filterwarnings("ignore", r"Async generator 'http(x|core)2", ResourceWarning)
