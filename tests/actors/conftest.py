import os
import socket

import pytest
import trio
from trio.testing import MockClock

from greenroom import open_runtime
from support.agents import scripted

A_YEAR = 365 * 24 * 3600


@pytest.fixture(autouse=True)
def dead_url(monkeypatch):
    """A port that we hold and do not listen on. Models named by a string are pointed at it."""
    for name in list(os.environ):
        if name.startswith("OPENAI_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{held.getsockname()[1]}/v1"
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        yield url


@pytest.fixture
async def runtime():
    """In memory and in virtual time, where a hang fails at once. Its shared actors are all up."""
    # pytest-trio installs only a clock that the test itself names.
    assert isinstance(trio.lowlevel.current_clock(), MockClock), "ask for autojump_clock too"
    with trio.fail_after(A_YEAR):
        async with open_runtime() as runtime:
            await runtime.session(scripted("ready")).run("ready?")
            yield runtime


@pytest.fixture
def sqlite(tmp_path):
    return f"sqlite:///{tmp_path}/shop.db"


@pytest.fixture(params=["memory", "sqlite"])
def store(request, sqlite):
    return None if request.param == "memory" else sqlite


@pytest.fixture(params=["sqlite", "postgres"])
def durable(request):
    return request.getfixturevalue(request.param)
