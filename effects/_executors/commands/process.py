"""The life of a process group: started, heard, and stopped however the wait for it ends."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import trio
from attrs import field, frozen

from greenroom.effects._executors.commands.capture import Capture, Streams
from greenroom.effects._executors.errors import failure
from greenroom.effects._executors.process_groups import KILL_SECONDS, stop_group
from greenroom.effects._host import Host
from greenroom.supervision import cleanup_scope

GRACE_SECONDS = 2
_CHUNK_BYTES = 64 * 1024
# The most that an ordinary process can make a pipe hold.
_PIPE_BYTES = 1024 * 1024


@frozen(kw_only=True)
class Invocation:
    """A program with its arguments, its folder and the whole of its environment."""

    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str] = field(repr=False)


async def run_unconfined(
    invocation: Invocation, streams: Streams, host: Host, *, stdin: int = subprocess.DEVNULL
) -> int:
    """The exit code, or minus the signal that ended it. Raises `ToolError` if it cannot start."""
    await trio.lowlevel.checkpoint_if_cancelled()
    return await Child(invocation, streams, stdin=stdin).finish(host)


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
            raise failure(message) from error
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
        with cleanup_scope(GRACE_SECONDS + KILL_SECONDS):
            async with trio.open_nursery() as nursery:
                # A process that is writing its last words must not block on a full pipe.
                self._listen(nursery)
                await stop_group(self.group, self._process.poll, host, grace=GRACE_SECONDS)
                nursery.cancel_scope.cancel()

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
