"""Messages to and from a server's process.

The SDK's own transport buffers a line of any length, needs a file for stderr, and leaves the
children of a server that has exited.
"""

import json
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext, suppress

import anyio
import trio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.client import Transport
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from greenroom.effects._executors.mcp.addresses import Program
from greenroom.effects._executors.mcp.errors import Unreachable
from greenroom.effects._executors.mcp.sdk.loss import Loss
from greenroom.effects._executors.mcp.settings import MAX_MESSAGE_BYTES
from greenroom.effects._executors.process_groups import stop_group
from greenroom.effects._host import Host
from greenroom.effects._outputs.outlet import Outlet
from greenroom.kernel._values.messages import clean_text
from greenroom.supervision import cleanup_scope

_LAST_WORDS_BYTES = 4096
_GRACE_SECONDS = 1
# A process's exit and the ends of its pipes are noticed apart, and a child may hold a pipe open.
_SETTLE_SECONDS = 0.5


@asynccontextmanager
async def open_stdio(
    program: Program, loss: Loss, outlet: Outlet, host: Host
) -> AsyncIterator[Transport]:
    """Run the server for the length of the block. Raises `Unreachable` if it cannot start."""
    process = await _start(program)
    pipes = _Pipes(process, loss)
    arriving, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, leaving = anyio.create_memory_object_stream[SessionMessage]()
    try:
        with arriving, incoming, outgoing, leaving:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(pipes.read_until_the_end, arriving)
                nursery.start_soon(pipes.write, leaving)
                nursery.start_soon(pipes.keep_stderr)
                yield nullcontext((incoming, outgoing))
                nursery.cancel_scope.cancel()
    finally:
        loss.last_words = outlet.mend_cut(pipes.last_words.decode(errors="replace")).strip()
        await _stop(process, host)


async def _stop(process: trio.Process, host: Host) -> None:
    try:
        with cleanup_scope(_GRACE_SECONDS):
            for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                await pipe.aclose()
            await process.wait()
    finally:
        await stop_group(process.pid, process.poll, host, grace=_GRACE_SECONDS)


async def _start(program: Program) -> trio.Process:
    try:
        return await trio.lowlevel.open_process(
            program.command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=program.cwd,
            env=get_default_environment() | dict(program.env),
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        executable = program.command[0]
        if program.cwd is not None and getattr(error, "filename", None) == program.cwd:
            cause = f"its cwd, {program.cwd}, cannot be entered. Give a folder that exists"
        elif not isinstance(error, FileNotFoundError):
            reason = error.strerror if isinstance(error, OSError) else type(error).__name__
            cause = f"{executable!r} cannot be run ({reason}). Check the command"
        elif " " in executable:
            cause = f"{executable!r} was not found. Give the program and its arguments separately"
        else:
            cause = f"{executable!r} was not found. Install it, or give its full path"
        raise Unreachable(f"could not start: {cause}.") from None


class _Pipes:
    """The three streams of one process."""

    def __init__(self, process: trio.Process, loss: Loss) -> None:
        assert process.stdin and process.stdout and process.stderr
        self.last_words = b""
        self._process = process
        self._stdin, self._stdout, self._stderr = process.stdin, process.stdout, process.stderr
        self._loss = loss
        self._reading = trio.CancelScope()
        self._stderr_ended = trio.Event()

    async def read_until_the_end(
        self, arriving: MemoryObjectSendStream[SessionMessage | Exception]
    ) -> None:
        """Closing `arriving` fails every pending request, so the reason is settled first."""
        with arriving:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._stop_reading_after_exit)
                with self._reading, suppress(anyio.BrokenResourceError):
                    await self._read(arriving)
                nursery.cancel_scope.cancel()
            with trio.move_on_after(_SETTLE_SECONDS):
                await self._process.wait()
                await self._stderr_ended.wait()
            self._loss.declare(_describe_end(self._process.returncode))

    async def write(self, leaving: MemoryObjectReceiveStream[SessionMessage]) -> None:
        async for each in leaving:
            line = each.message.model_dump_json(by_alias=True, exclude_unset=True)
            try:
                await self._stdin.send_all(f"{line}\n".encode())
            except trio.BrokenResourceError:
                self._stop_reading_soon()

    async def keep_stderr(self) -> None:
        async for chunk in self._stderr:
            self._keep(chunk)
        self._stderr_ended.set()

    async def _stop_reading_after_exit(self) -> None:
        await self._process.wait()
        self._stop_reading_soon()

    def _stop_reading_soon(self) -> None:
        self._reading.deadline = min(self._reading.deadline, trio.current_time() + _SETTLE_SECONDS)

    async def _read(self, arriving: MemoryObjectSendStream[SessionMessage | Exception]) -> None:
        line = bytearray()
        async for chunk in self._stdout:
            *endings, rest = chunk.split(b"\n")
            for ending in endings:
                line += ending
                if message := _parse(line):
                    await arriving.send(message)
                else:
                    self._keep(line + b"\n")
                line.clear()
            line += rest
            if len(line) > MAX_MESSAGE_BYTES:
                self._loss.declare(f"sent a message of more than {MAX_MESSAGE_BYTES:,} bytes.")
                return

    def _keep(self, text: bytes | bytearray) -> None:
        self.last_words = (self.last_words + text)[-_LAST_WORDS_BYTES:]


def _parse(line: bytearray) -> SessionMessage | None:
    """None for what is no message, such as a banner."""
    with suppress(ValueError):
        return SessionMessage(jsonrpc_message_adapter.validate_json(line, by_name=False))
    # A server that cuts text inside a character would otherwise leave its caller waiting.
    with suppress(ValueError, RecursionError):
        text = json.dumps(json.loads(line.decode(errors="replace")), ensure_ascii=False)
        message = jsonrpc_message_adapter.validate_json(clean_text(text), by_name=False)
        return SessionMessage(message)
    return None


def _describe_end(status: int | None) -> str:
    if status is None:
        return "closed its standard input or output."
    return f"was ended by signal {-status}." if status < 0 else f"exited with status {status}."
