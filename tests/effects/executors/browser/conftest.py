import ctypes
import fcntl
import importlib.util
import os
import re
import shutil
import socket
import struct
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from trio._core import _thread_cache

from greenroom.effects import Browser, Chromium, Harness, open_harness
from support import sites

resolver, new_site, site, outsider = sites.resolver, sites.new_site, sites.site, sites.outsider

CLONE_NEWNET, SIOCSIFFLAGS, IFF_UP = 0x40000000, 0x8914, 1


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """Where it is permitted, this thread and what it starts get a network of loopback alone.

    No flag stops Chromium from asking the kernel whether it has an IPv6 route, so the tests start
    it only where this gives True.
    """
    usual = Path("/proc/thread-self/ns/net")
    if not usual.exists():
        yield False
        return
    # A thread stays in the network that it was started in, so later tests must not inherit it.
    monkeypatch.setattr(_thread_cache, "THREAD_CACHE", _thread_cache.ThreadCache())
    libc = ctypes.CDLL(None)
    with usual.open() as way_back:
        is_apart = libc.unshare(CLONE_NEWNET) == 0
        if is_apart:
            with socket.socket() as handle:
                fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        yield is_apart
        assert not is_apart or libc.setns(way_back.fileno(), CLONE_NEWNET) == 0


@pytest.fixture
def chromium(only_loopback):
    give_up = pytest.fail if os.environ.get("GREENROOM_REQUIRE_BROWSER") else pytest.skip
    if not only_loopback:
        give_up("Chromium needs a network of its own, which takes CAP_SYS_ADMIN")
    if not importlib.util.find_spec("playwright"):
        give_up("playwright is not installed")
    return shutil.which("chromium") or give_up("chromium is not on PATH")


class User:
    """Performs actions, and finds refs in the page as it was last shown."""

    def __init__(self, harness):
        self._harness = harness
        self._shown = ""

    async def __call__(self, action, **fields):
        result = await self._harness.perform(Browser(action, **fields))
        self._shown = result.text if result.ok and not result.images else self._shown
        return result

    def ref(self, name):
        return re.search(rf'"{name}".*?\[ref=(\w+)\]', self._shown)[1]


@pytest.fixture
async def browse(chromium, site):
    @asynccontextmanager
    async def browse(*, redact=(), **settings):
        executor = Chromium(**{"allow": [site.host], **settings})
        async with open_harness(Harness(executors=[executor], redact=redact)) as harness:
            yield User(harness)

    return browse
