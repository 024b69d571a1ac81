"""The life of a process group: started, heard, and stopped however the wait for it ends."""

import logging
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import trio
from attrs import field, frozen

from greenroom.effects._executors.commands.capture import Capture, Streams
from greenroom.effects._executors.commands.groups import holds_only_zombies, signal_group
from greenroom.effects._host import Host
from greenroom.effects._tools.errors import ToolError
from greenroom.supervision import cleanup_scope

_logger = logging.getLogger("greenroom.tools")

GRACE_SECONDS = 2
_KILL_SECONDS = 3
_POLL_SECONDS = 0.01
_CHUNK_BYTES = 64 * 1024
# The most that an ordinary process can make a pipe hold.
_PIPE_BYTES = 1024 * 1024


@frozen(kw_only=True)
class Invocation:
    """A program with its arguments, its folder and the whole of its environment."""

    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str] = field(repr=False)


async def run_unconfined(invocation: Invocation, streams: Streams, host: Host) -> int:
    """The exit code, or minus the signal that ended it. Raises `ToolError` if it cannot start."""
    await trio.lowlevel.checkpoint_if_cancelled()
    return await Child(invocation, streams).finish(host)


class Child:
    """A started process, whose owner must call `finish`. Signals go to the process `group`."""

    def __init__(
        self,
        invocation: Invocation,
        streams: Streams,
        *,
        stdin: int = subprocess.DEVNULL,
        pass_fds: Sequence[int] = (),
    ) -> None:
        try:
            # Not `trio.lowlevel.open_process`, which forks in a worker thread. Linux takes the
            # forking thread for the parent, so a sandbox would die when that thread retired.
            self._process = subprocess.Popen(
                invocation.argv,
                cwd=invocation.cwd,
                env=invocation.env,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=pass_fds,
                start_new_session=True,
            )
        except OSError as error:
            message = f"{invocation.argv[0][:200]!r} cannot be started: {error.strerror}."
            raise ToolError(message, nothing_happened=True) from error
        assert self._process.stdout is not None and self._process.stderr is not None
        self._pipes = {self._process.stdout: streams.stdout, self._process.stderr: streams.stderr}
        for pipe in self._pipes:
            os.set_blocking(pipe.fileno(), False)
        self.group = self._process.pid

    async def finish(self, host: Host) -> int:
        """Wait for the process. Whether it exits or this is cancelled, its group is stopped."""
        try:
            async with trio.open_nursery() as nursery:
                self._listen(nursery)
                code = await host.call_blocking(self._process.wait)
                nursery.cancel_scope.cancel()
        finally:
            try:
                await self._stop(host)
            finally:
                self._close()
        return code

    async def _stop(self, host: Host) -> None:
        signal_group(self.group, signal.SIGTERM)
        await self._ends_within(GRACE_SECONDS, host)
        # Even if it has ended: what looks like a zombie may have threads, or may just have forked.
        signal_group(self.group, signal.SIGKILL)
        if not await self._ends_within(_KILL_SECONDS, host):
            _logger.warning("Process group %d was killed, but has not gone", self.group)

    async def _ends_within(self, seconds: float, host: Host) -> bool:
        with cleanup_scope(seconds) as scope:
            async with trio.open_nursery() as nursery:
                # A process that is writing its last words must not block on a full pipe.
                self._listen(nursery)
                # Nothing announces that a group has emptied.
                while not await self._has_ended(host):
                    await trio.sleep(_POLL_SECONDS)
                nursery.cancel_scope.cancel()
        return not scope.cancelled_caught

    async def _has_ended(self, host: Host) -> bool:
        if self._process.poll() is None:
            return False
        is_empty = not signal_group(self.group, 0)
        return is_empty or await host.call_blocking(partial(holds_only_zombies, self.group))

    def _listen(self, nursery: trio.Nursery) -> None:
        for pipe, capture in self._pipes.items():
            nursery.start_soon(_pump, pipe.fileno(), capture)

    def _close(self) -> None:
        # The end of a pipe is not awaited, since a process that left the group may hold it open.
        for pipe, capture in self._pipes.items():
            with pipe, suppress(BlockingIOError):
                capture.add(os.read(pipe.fileno(), _PIPE_BYTES))


async def _pump(descriptor: int, capture: Capture) -> None:
    while True:
        await trio.lowlevel.wait_readable(descriptor)
        with suppress(BlockingIOError):
            if not (chunk := os.read(descriptor, _CHUNK_BYTES)):
                return
            capture.add(chunk)
