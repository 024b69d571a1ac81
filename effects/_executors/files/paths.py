"""Keeps paths inside a root.

A command may swap a folder for a link at any moment, so no check of a path can be trusted
afterwards. Instead everything is opened one name at a time, relative to the descriptor of its
folder, and the kernel is never allowed to follow a link. Following one means working out its real
path first, and opening that in the same way.
"""

import errno
import os
import posixpath
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from pathlib import Path
from typing import BinaryIO, TypeAlias

from greenroom.effects._executors.errors import failure
from greenroom.effects._tools.errors import Blocked

Parts: TypeAlias = tuple[str, ...]
"""The names that lead from the root to something."""

MAX_PATH_BYTES = 4096

_HOW_TO_WRITE = 'Write it relative to the workspace, with / between names, as in "src/app.py".'


class Root:
    """An existing folder, whose real path is `path`. Its methods block.

    It stands for the folder `origin`, which is the same one except in a worktree.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        given = os.fspath(path)
        self.path = Path(os.path.realpath(os.path.expanduser(given)))
        if not given or not os.path.isdir(self.path):
            raise ValueError(f'{given!r} is not a folder. Give one that exists, such as ".".')
        self.origin = self.path

    def copied_to(self, path: Path) -> "Root":
        """The root of a copy, which need not exist yet, at a real path."""
        root = copy(self)
        root.path = path
        return root

    def split(self, relative: str) -> Parts:
        """The names in a path, without touching the disk. Raises `Blocked` for a bad one."""
        if fault := _fault_in(relative):
            raise Blocked(f"The path {relative[:200]!r} {fault}. {self._advice(relative)}")
        return tuple(relative.split("/")) if relative else ()

    def resolve(self, relative: str) -> Parts:
        """Where a path leads by way of any links. Raises `Blocked` if that is outside."""
        real = Path(os.path.realpath(self.path.joinpath(*self.split(relative))))
        if not real.is_relative_to(self.path):
            raise Blocked(f"A link takes {relative!r} outside the workspace. Use a path inside it.")
        return real.relative_to(self.path).parts

    def directory(self, relative: str) -> Path:
        """The real path of a folder inside. Raises `Blocked` or `ToolError`."""
        with explained(relative):
            parts = self.resolve(relative)
            with self.folder(parts):
                return self.path.joinpath(*parts)

    @contextmanager
    def folder(self, parts: Parts) -> Iterator[int]:
        """The descriptor of a folder that is reached through no link."""
        descriptor = open_folder(None, str(self.path))
        try:
            for name in parts:
                parent, descriptor = descriptor, open_folder(descriptor, name)
                os.close(parent)
            yield descriptor
        finally:
            os.close(descriptor)

    def _advice(self, path: str) -> str:
        tidy = posixpath.normpath(path.replace("\\", "/"))
        if tidy in (".", str(self.path)):
            return 'For the workspace itself, write "".'
        tidy = tidy.removeprefix(f"{self.path}/")
        return _HOW_TO_WRITE if _fault_in(tidy) else f"Write it as {tidy!r}."


def tidied(path: str) -> str:
    """A path as models often write it, "./src/app.py", as a request must have it."""
    return path.removeprefix("./")


def tidied_folder(path: str) -> str:
    """The same for what may be a folder: ".", or "src/" as a listing shows it."""
    path = tidied(path)
    return "" if path == "." else path.removesuffix("/") or path


def open_folder(parent: int | None, name: str) -> int:
    """The descriptor of a folder. Raises OSError, with ELOOP for a link."""
    try:
        return os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    except NotADirectoryError:
        # Linux says this of a link too.
        if stat.S_ISLNK(os.lstat(name, dir_fd=parent).st_mode):
            raise _error(errno.ELOOP) from None
        raise


def open_file(folder: int, name: str) -> BinaryIO:
    """A regular file, for reading. Raises OSError for anything else, and never waits."""
    # Merely opening a device can act on it. The second look is for what was swapped in since.
    require_file(os.lstat(name, dir_fd=folder))
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
    descriptor = os.open(name, flags, dir_fd=folder)
    try:
        require_file(os.fstat(descriptor))
    except OSError:
        os.close(descriptor)
        raise
    return open(descriptor, "rb")


def require_file(status: os.stat_result) -> None:
    """Raises OSError unless this is the status of a regular file."""
    if not stat.S_ISREG(status.st_mode):
        codes = {stat.S_IFLNK: errno.ELOOP, stat.S_IFDIR: errno.EISDIR}
        raise _error(codes.get(stat.S_IFMT(status.st_mode), errno.ENXIO))


def status_of(folder: int, name: str) -> os.stat_result | None:
    """The status of a name itself, be it a link, or None if there is no such name."""
    with suppress(FileNotFoundError):
        return os.lstat(name, dir_fd=folder)
    return None


@contextmanager
def explained(path: str) -> Iterator[None]:
    """Turns the system's errors about `path` into a model's, which hold no path of the host's."""
    try:
        yield
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise Blocked(
                f"{path!r} is a symbolic link or lies behind one, which is not followed here."
                " Use the real path."
            ) from error
        reason = {
            errno.ENOENT: "does not exist. List its folder to see what does",
            errno.EISDIR: "is a folder. Give the path of a file, or list the folder",
            errno.ENOTDIR: "has a file where a folder should be",
            errno.ENXIO: "is a pipe, a socket or a device. Only regular files can be used",
        }.get(error.errno or 0, f"cannot be used: {error.strerror}")
        raise failure(f"{path!r} {reason}.") from error


def _error(code: int) -> OSError:
    return OSError(code, os.strerror(code))


def _fault_in(path: str) -> str | None:
    try:
        size = len(os.fsencode(path))
    except UnicodeEncodeError:
        return "holds a character that no file name can"
    names = path.split("/") if path else []
    faults = {
        f"is longer than {MAX_PATH_BYTES} bytes": size > MAX_PATH_BYTES,
        "holds a NUL": "\0" in path,
        "is absolute": path.startswith("/"),
        "holds a backslash": "\\" in path,
        'has ".." in it': ".." in names,
        'has "." as a name': "." in names,
        "has a / too many": "" in names,
    }
    return next((fault for fault, found in faults.items() if found), None)
