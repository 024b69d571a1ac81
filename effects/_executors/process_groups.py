"""Stops a process and all that it has started."""

import logging
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import trio

from greenroom.effects._host import Host
from greenroom.supervision import cleanup_scope

_logger = logging.getLogger("greenroom.tools")

KILL_SECONDS = 3
_POLL_SECONDS = 0.01


async def stop_group(
    group: int, poll: Callable[[], int | None], host: Host, *, grace: float
) -> None:
    """Send SIGTERM, and after at most `grace` seconds SIGKILL, even in a cancelled task.

    `poll` reaps the process that we started, and gives None while that lives.
    """

    async def ends_within(seconds: float) -> bool:
        with cleanup_scope(seconds):
            # Nothing announces that a group has emptied.
            while poll() is None or await _has_life(group, host):
                await trio.sleep(_POLL_SECONDS)
            return True
        return False

    try:
        signal_group(group, signal.SIGTERM)
        await ends_within(grace)
    finally:
        # Even if it has ended: what looks like a zombie may have threads, or may just have forked.
        signal_group(group, signal.SIGKILL)
    if not await ends_within(KILL_SECONDS):
        _logger.warning("Process group %d was killed, but has not gone", group)


def signal_group(group: int, number: int) -> bool:
    """Whether the group had anyone, be it a zombie, to receive the signal."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)
        return True
    return False


async def _has_life(group: int, host: Host) -> bool:
    is_empty = not signal_group(group, 0)
    return not (is_empty or await host.call_blocking(partial(_holds_only_zombies, group)))


def _holds_only_zombies(group: int) -> bool:
    """Orphans are for process 1 to reap, and in a container it may never do so. This blocks."""
    if sys.platform != "linux" or not os.path.exists("/proc/self/stat"):
        return False
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, ValueError):
            # The fields follow the program's name, which may hold anything.
            state, _, its_group = (
                Path("/proc", pid, "stat").read_bytes().rpartition(b")")[2].split()[:3]
            )
            if int(its_group) == group and state != b"Z":
                return False
    return True
