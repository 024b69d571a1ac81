"""Reads lines from stdin. It uses no thread, so a cancelled read takes nothing with it."""

import os
import sys
import termios

import trio

from greenroom._cli.failures import Failure

_STDIN = 0
_LONGEST_LINE_BYTES = 1024 * 1024


class Keyboard:
    """Standard input: a terminal if `interactive`, else a pipe or a file."""

    def __init__(self) -> None:
        self.interactive = sys.stdin is not None and os.isatty(_STDIN)
        self._unread = bytearray()

    async def read_line(self) -> str | None:
        """The next line without the space around it, or None at the end of the input."""
        await trio.lowlevel.checkpoint()
        while b"\n" not in self._unread and len(self._unread) <= _LONGEST_LINE_BYTES:
            data = await _read_some()
            if not data:
                break
            self._unread += data
        if not self._unread:
            return None
        line, _, self._unread = self._unread.partition(b"\n")
        if len(line) > _LONGEST_LINE_BYTES:
            raise Failure("A line of input is over 1 MiB. Let a tool read large content in parts.")
        return line.decode(sys.stdin.encoding, "replace").strip()

    def discard_typed_ahead(self) -> None:
        """Drop what a person typed before they could see the question."""
        if self.interactive:
            termios.tcflush(_STDIN, termios.TCIFLUSH)
            self._unread.clear()


async def _read_some() -> bytes:
    if sys.stdin is None:  # It was closed, so its number may be some other file's by now.
        return b""
    try:
        await trio.lowlevel.wait_readable(_STDIN)
    except OSError:  # Files cannot be waited for, and need not be.
        await trio.lowlevel.checkpoint()
    try:
        return os.read(_STDIN, 65536)
    except OSError:  # The terminal is gone, or `nohup` has left nothing to read.
        return b""
