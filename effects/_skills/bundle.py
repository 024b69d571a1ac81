"""The files that come with a skill. Hidden ones, such as `.env`, are neither listed nor read."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

from greenroom.effects._documents import decode_text
from greenroom.effects._executors.errors import failure
from greenroom.effects._executors.files.paths import Root, open_file, tidied
from greenroom.effects._tools.errors import Blocked
from greenroom.kernel._values.checks import is_clean

MANIFEST = "SKILL.md"
MAX_FILES = 200
MAX_FILE_BYTES = 1024 * 1024

_MAX_FOLDERS = 1000
_INSTALLED = ("__pycache__", "node_modules")


def list_files(folder: Path) -> tuple[str, ...]:
    """The relative paths of up to `MAX_FILES` files, the least deep first. This blocks."""
    paths = (file.relative_to(folder).as_posix() for file in _walk(folder))
    bundled = (path for path in paths if path.lower() != MANIFEST.lower() and is_clean(path))
    return tuple(islice(bundled, MAX_FILES))


def _walk(top: Path) -> Iterator[Path]:
    waiting = deque([top])
    for _ in range(_MAX_FOLDERS):
        if not waiting:
            return
        with suppress(OSError):
            for path in sorted(waiting.popleft().iterdir()):
                if path.name.startswith(".") or path.name in _INSTALLED:
                    continue
                if path.is_dir() and not path.is_symlink():
                    waiting.append(path)
                elif path.is_file() and Path(os.path.realpath(path)).is_relative_to(top):
                    yield path


def read_file(folder: Path, path: str, *, listed: Sequence[str]) -> str:
    """The text of a file inside `folder`. This blocks, and raises `ToolError`."""
    shown = repr(path[:200])
    try:
        data = _read_inside(Root(folder), tidied(path))
    except (Blocked, OSError, ValueError) as error:
        alike = get_close_matches(path[:200], listed, n=1)
        advice = f"Did you mean {alike[0]!r}?" if alike else "Give one of the paths that it lists."
        raise failure(f"The skill has no file {shown} that can be read. {advice}") from error
    if len(data) > MAX_FILE_BYTES:
        raise failure(f"{shown} has more than {MAX_FILE_BYTES:,} bytes, which is too many to read.")
    with suppress(ValueError):
        if "\0" not in (text := decode_text(data)):
            return text
    raise failure(f"{shown} is not Unicode text, so it cannot be read.")


def _read_inside(root: Root, path: str) -> bytes:
    parts = root.resolve(path)
    if not parts or any(name.startswith(".") for name in parts):
        raise FileNotFoundError(path)
    with root.folder(parts[:-1]) as parent, open_file(parent, parts[-1]) as file:
        return file.read(MAX_FILE_BYTES + 1)
