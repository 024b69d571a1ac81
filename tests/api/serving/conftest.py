import warnings

import pytest


@pytest.fixture(autouse=True)
def _allow_the_clients_abandoned_generators():
    """The MCP client leaves each stream of events for trio to close, which warns of it."""
    warnings.filterwarnings("ignore", r"Async generator 'http(x|core)2", ResourceWarning)
