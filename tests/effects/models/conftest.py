import os

import httpx2
import pytest


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    """No test sees the developer's own key, server or proxy."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def certificates():
    return httpx2.create_ssl_context()


@pytest.fixture
def certificates_read_once(certificates, monkeypatch):
    """For tests that open many sets of connections, each of which would read them again."""
    monkeypatch.setattr(httpx2, "create_ssl_context", lambda: certificates)
