"""Keeps `.git` read-only in a writable workspace, since git runs what is written there."""

import errno
import fcntl
import os
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from attrs import frozen

from greenroom.effects._executors.errors import failure
from greenroom.effects._tools.errors import Blocked

MAX_FOLDERS = 20_000
MAX_MOUNTS = 256
_ATTEMPTS = 100

_WAY_OUT = "The host can set Workspace(writable_git=True), or choose another folder."


@frozen
class Mount:
    """An open file or folder, to be mounted on its own path."""

    descriptor: int
    path: Path

    def options(self) -> list[str]:
        """Bubblewrap's options for it."""
        option = "--ro-bind-fd" if self.path.name == ".git" else "--bind-fd"
        return [option, str(self.descriptor), str(self.path)]


def find_guarded(root: Path) -> list[Path]:
    """Each `.git` and the folders that lead to it, outermost first. This blocks.

    Those folders become mount points, so that no repository can be moved aside and replaced.
    """
    guarded = {root / ".git"}
    waiting = deque([str(root)])
    room = MAX_FOLDERS
    while waiting:
        with suppress(OSError), os.scandir(waiting.popleft()) as entries:
            for entry in entries:
                if entry.name == ".git" and not entry.is_symlink():
                    path = Path(entry.path)
                    guarded |= {path, *path.parents} - {root, *root.parents}
                elif room and entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
                    room -= 1
    if len(guarded) > MAX_MOUNTS:
        raise Blocked(f"The workspace holds too many git repositories to protect. {_WAY_OUT}")
    return sorted(guarded)


@contextmanager
def guarding(root: Path, guarded: Sequence[Path]) -> Iterator[list[Mount]]:
    """The mounts for `guarded`. They go by descriptor, as another command may be swapping links."""
    if not guarded:
        yield []
        return
    with ExitStack() as stack:
        try:
            stack.enter_context(_reserved(root / ".git"))
            mounts = [stack.enter_context(_opened(path)) for path in guarded]
        except OSError as error:
            message = f"The workspace's .git could not be protected: {error.strerror}. Try again."
            raise failure(message) from error
        yield mounts


@contextmanager
def _opened(path: Path) -> Iterator[Mount]:
    descriptor = os.open(path, os.O_PATH)
    try:
        if os.readlink(f"/proc/self/fd/{descriptor}") != str(path):
            raise OSError(errno.ELOOP, "a link has taken the place of a folder")
        yield Mount(descriptor, path)
    finally:
        os.close(descriptor)


@contextmanager
def _reserved(git: Path) -> Iterator[None]:
    """Where there is no `.git`, an empty one keeps its place. Git takes no notice of that.

    Removing it would undo its mount in every sandbox, so only the last to hold its lock does.
    """
    if git.is_symlink():
        raise Blocked(f"The workspace's .git is a link, which cannot be protected. {_WAY_OUT}")
    descriptor = _share(git)
    try:
        yield
    finally:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.rmdir(git)
        os.close(descriptor)


def _share(git: Path) -> int:
    """A descriptor that holds a shared lock. Another process may be removing the folder."""
    for _ in range(_ATTEMPTS):
        with suppress(FileExistsError):
            os.mkdir(git)
        with ExitStack() as stack, suppress(FileNotFoundError, BlockingIOError):
            descriptor = os.open(git, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
            if os.path.samestat(os.fstat(descriptor), os.lstat(git)):
                stack.pop_all()
                return descriptor
    raise OSError(errno.EBUSY, "another process has it locked")
