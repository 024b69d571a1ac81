import os
import sys
from pathlib import Path

import pytest
import trio

from greenroom.effects import ExecuteCommand, Harness, Workspace, open_harness
from greenroom.effects._executors.commands.sandbox.bubblewrap import Unavailable, find_bubblewrap


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    return (tmp_path / "root").resolve()


@pytest.fixture
def confined(root):
    if isinstance(found := find_bubblewrap(root), Unavailable):
        pytest.skip(found.reason)


@pytest.fixture
def unconfined(monkeypatch, tmp_path):
    """A host without bubblewrap."""
    monkeypatch.setenv("PATH", str(tmp_path / "no-programs"))


@pytest.fixture(params=["confined", "unconfined"])
def either_way(request):
    request.getfixturevalue(request.param)
    return request.param


@pytest.fixture
def perform(root):
    """Performs an approved request, or a Python script, in a writable workspace."""

    async def perform(request, *, terms=None, **settings):
        if isinstance(request, str):
            request = ExecuteCommand([sys.executable, "-S", "-c", request])
        settings = {"sandbox": "workspace_write", "allow_advisory": True} | settings
        harness = Harness(executors=[Workspace(root, **settings)], **terms or {})
        async with open_harness(harness) as opened:
            return await opened.perform(request, approved=True)

    return perform


class Lifeline:
    """A named pipe that processes hold open for as long as they live."""

    def __init__(self, path: Path):
        os.mkfifo(path)
        self.descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)

    async def hear(self):
        with trio.fail_after(60):
            await trio.lowlevel.wait_readable(self.descriptor)
        return os.read(self.descriptor, 100)

    def is_held(self):
        try:
            while os.read(self.descriptor, 100):
                pass
        except BlockingIOError:
            return True
        return False


@pytest.fixture
def lifeline(root):
    lifeline = Lifeline(root / "lifeline")
    yield lifeline
    os.close(lifeline.descriptor)
