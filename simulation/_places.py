"""Points at lines of the user's own code."""

import linecache
import os
from collections.abc import Iterable
from types import FrameType
from typing import TypeAlias

Frames: TypeAlias = Iterable[tuple[FrameType, int]]
"""Frames with their lines, the outermost first."""

_NOT_THE_USERS = ("greenroom", "trio", "asyncio", "contextlib", "_pytest", "unittest")


def place(filename: str, line: int) -> str:
    """A file and line, with the code that stands there."""
    code = linecache.getline(filename, line).strip()
    relative = os.path.relpath(filename) if filename.startswith(os.getcwd()) else filename
    return f"{relative}:{line}" + (f": {code}" if code else "")


def is_users(frame: FrameType) -> bool:
    """Whether a frame is outside Greenroom, the async libraries and the test runners."""
    return frame.f_globals.get("__name__", "").partition(".")[0] not in _NOT_THE_USERS


def users_place(frames: Frames) -> str | None:
    """The `place` of the innermost frame that is the user's, if any is."""
    for frame, line in reversed(list(frames)):
        if is_users(frame):
            return place(frame.f_code.co_filename, line)
    return None
