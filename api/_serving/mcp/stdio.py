"""MCP over a pair of pipes, to one client who is the operator."""

import logging
import os
from functools import partial
from typing import Any, Self, cast

import anyio
import anyio.to_thread
from mcp.server.stdio import stdio_server

from greenroom._http.identity import Identity
from greenroom._serving.mcp.server import mcp_server
from greenroom._serving.service import ToolService
from greenroom._serving.toolbox import Toolbox
from greenroom.actors._runtime.runtime import Runtime

_logger = logging.getLogger("greenroom.tools")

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
        self._connection = connection
        self._unread = b""

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> str:
        line = bytearray()
        while True:
            self._unread = self._unread or await _in_thread(os.read, self._reading, _READ_BYTES)
            if not self._unread:
                raise StopAsyncIteration
            piece, newline, self._unread = self._unread.partition(b"\n")
            line += piece[: _MAX_LINE_BYTES - len(line)]
            if newline:
                if len(line) == _MAX_LINE_BYTES:
                    _logger.warning("A message was cut at the limit of %d bytes", len(line))
                return line.decode(errors="replace")

    async def write(self, text: str) -> None:
        unsent = memoryview(text.encode())
        try:
            while unsent:
                unsent = unsent[await _in_thread(os.write, self._writing, unsent) :]
        except BrokenPipeError:
            self._connection.cancel()

    async def flush(self) -> None:
        """Nothing is buffered."""


_in_thread = partial(anyio.to_thread.run_sync, abandon_on_cancel=True)
