"""Ends a server's process, and all that it started."""

import os
import signal
from contextlib import suppress

import trio

from greenroom.supervision import cleanup_scope

_GRACE_SECONDS = 1
_POLL_SECONDS = 0.01


async def stop_group(process: trio.Process) -> None:
    """Close its pipes, then terminate and kill its process group, even in a cancelled task."""
    try:
        with cleanup_scope(_GRACE_SECONDS):
            for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                await pipe.aclose()
            await process.wait()
        await _signal_and_wait(process, signal.SIGTERM)
    finally:
        await _signal_and_wait(process, signal.SIGKILL)


async def _signal_and_wait(process: trio.Process, number: int) -> None:
    with cleanup_scope(_GRACE_SECONDS), suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)
        await process.wait()
        # Only a parent can wait for a process, so the rest of the group is polled.
        while True:
            os.killpg(process.pid, 0)
            await trio.sleep(_POLL_SECONDS)
