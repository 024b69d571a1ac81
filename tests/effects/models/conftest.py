import os

import pytest


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    """No test sees the developer's own key, server or proxy."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
