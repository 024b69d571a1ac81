"""Keeps `.git` read-only in a writable workspace, since git runs what is written there."""

import errno
import fcntl
import os
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from attrs import frozen

from greenroom.effects._executors.errors import failure
from greenroom.effects._executors.files.changing.guard import is_git_folder
from greenroom.effects._tools.errors import Blocked

MAX_FOLDERS = 20_000
MAX_MOUNTS = 256
_ATTEMPTS = 100
_LASTING = (errno.EACCES, errno.EPERM, errno.EROFS)

_WAY_OUT = "The host can set Workspace(writable_git=True), or choose another folder."


@frozen
class Mount:
    """An open file or folder, to be mounted on its own path."""

    descriptor: int
    path: Path
    is_read_only: bool

    def options(self) -> list[str]:
        """Bubblewrap's options for it."""
        option = "--ro-bind-fd" if self.is_read_only else "--bind-fd"
        return [option, str(self.descriptor), str(self.path)]


def find_guarded(root: Path) -> dict[Path, bool]:
    """What to mount, outermost first, and whether it is read-only. This blocks.

    The folders that lead to a repository are mounted too, so that it cannot be moved aside.
    """
    protected = {root / ".git", *_protected(root)}
    leading = {folder for path in protected for folder in path.parents} - {root, *root.parents}
    if len(protected | leading) > MAX_MOUNTS:
        raise Blocked(f"The workspace holds too many git repositories to protect. {_WAY_OUT}")
    return {path: path in protected for path in sorted(protected | leading)}


def find_borrowed(entry: Path, *, may_commit: bool) -> dict[Path, bool]:
    """The same for the repository that has a worktree's `entry`, if it has. This blocks.

    A commit needs no more than this, so no branch, hook or config can be written.
    """
    store = entry.parent.parent
    if not entry.is_dir():
        return {}
    return {store: True} | ({store / "objects": False, entry: False} if may_commit else {})


def _protected(root: Path) -> Iterator[Path]:
    waiting = deque([str(root)])
    room = MAX_FOLDERS
    while waiting:
        folder = waiting.popleft()
        with suppress(OSError):
            entries = _entries(folder)
            # A command could close a folder to hide a repository, and the next could open it.
            if entries is None or is_git_folder(entries.__contains__):
                yield Path(folder)
                continue
            for name, entry in entries.items():
                if name == ".git" and not entry.is_symlink():
                    yield Path(folder, name)
                elif room and entry.is_dir(follow_symlinks=False):
                    waiting.append(os.path.join(folder, name))
                    room -= 1


def _entries(folder: str) -> dict[str, os.DirEntry[str]] | None:
    """None for a folder that may not be listed or entered."""
    # Looking up "." takes the right to enter.
    with suppress(PermissionError), os.scandir(f"{folder}/.") as entries:
        return {entry.name: entry for entry in entries}
    return None


@contextmanager
def guarding(root: Path, guarded: Mapping[Path, bool]) -> Iterator[list[Mount]]:
    """The mounts for `guarded`. They go by descriptor, as another command may be swapping links."""
    if not guarded:
        yield []
        return
    with ExitStack() as stack:
        try:
            if root / ".git" in guarded:
                stack.enter_context(_reserved(root / ".git"))
            mounts = [stack.enter_context(_opened(*each)) for each in guarded.items()]
        except OSError as error:
            advice = _WAY_OUT if error.errno in _LASTING else "Try again."
            message = f"The workspace's .git could not be protected: {error.strerror}. {advice}"
            raise failure(message) from error
        yield mounts


@contextmanager
def _opened(path: Path, is_read_only: bool) -> Iterator[Mount]:
    descriptor = os.open(path, os.O_PATH)
    try:
        if os.readlink(f"/proc/self/fd/{descriptor}") != str(path):
            raise OSError(errno.ELOOP, "a link has taken the place of a folder")
        yield Mount(descriptor, path, is_read_only)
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
