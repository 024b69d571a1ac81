"""MCP over a pair of pipes, to one client who is the operator."""

import json
import os
from contextlib import suppress
from functools import partial
from typing import Any, Self, cast

import anyio
import pydantic_core
import trio
from mcp import types
from mcp.server.stdio import stdio_server

from greenroom._http.identity import Identity
from greenroom._http.waiting import in_thread
from greenroom._serving.mcp.server import mcp_server
from greenroom._serving.service import ToolService
from greenroom._serving.toolbox import Toolbox
from greenroom.actors._runtime.runtime import Runtime

# Well above the limit on arguments, so that the pipeline is the one to refuse those.
_MAX_LINE_BYTES = 4 * 1024 * 1024
_READ_BYTES = 64 * 1024


async def serve_pipes(toolbox: Toolbox, runtime: Runtime, reading: int, writing: int) -> None:
    """Serve these file descriptors until the client closes either. Its calls are then cancelled."""
    server = mcp_server(ToolService(toolbox, lambda: runtime), Identity.operator())
    with anyio.CancelScope() as connection:
        pipes = cast(Any, _Pipes(reading, writing, connection))
        async with stdio_server(pipes, pipes) as (received, to_send):
            await server.run(received, to_send, server.create_initialization_options())


class _Pipes:
    """What the SDK needs of two files. Its own read a line of any length, and ignore a cancel."""

    def __init__(self, reading: int, writing: int, connection: anyio.CancelScope) -> None:
        self._reading = reading
        self._writing = writing
        # Its own, so that tools which take all of trio's cannot keep a cancel from being read.
        self._threads = trio.CapacityLimiter(2)
        self._connection = connection
        self._unread = b""
        self._writer = anyio.Lock()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> str:
        while len(line := await self._read_line()) > _MAX_LINE_BYTES:
            await self.write(_refusal_of(line))
        return line.decode(errors="replace")

    async def write(self, text: str) -> None:
        unsent = memoryview(text.encode())
        async with self._writer:
            try:
                while unsent:
                    sent = await in_thread(partial(os.write, self._writing, unsent), self._threads)
                    unsent = unsent[sent:]
            except BrokenPipeError:
                self._connection.cancel()

    async def flush(self) -> None:
        """Nothing is buffered."""

    async def _read_line(self) -> bytearray:
        """Of a line that is too long, only enough is kept to show that."""
        line, newline = bytearray(), b""
        while not newline:
            if not self._unread:
                read = partial(os.read, self._reading, _READ_BYTES)
                self._unread = await in_thread(read, self._threads)
            if not self._unread:
                raise StopAsyncIteration
            piece, newline, self._unread = self._unread.partition(b"\n")
            line += piece[: _MAX_LINE_BYTES + 1 - len(line)]
        return line


def _refusal_of(beginning: bytearray) -> str:
    """The error for a message that is too long."""
    message = f"The message is longer than the limit of {_MAX_LINE_BYTES:,} bytes. Send less."
    error = {"code": types.INVALID_REQUEST, "message": message}
    return json.dumps({"jsonrpc": "2.0", "id": _id_in(beginning), "error": error}) + "\n"


def _id_in(beginning: bytearray) -> int | str | None:
    with suppress(ValueError):
        match pydantic_core.from_json(beginning, allow_partial=True):
            case {"id": int() | str() as id}:
                return id
    return None
