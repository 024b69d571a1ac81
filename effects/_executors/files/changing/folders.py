"""The folders that one change works in."""

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from greenroom.effects._executors.files.paths import Parts, Root, open_folder, status_of
from greenroom.effects._executors.files.stopping import Stop

_LOCK_RETRY_SECONDS = 0.01


class Folders:
    """Holds each folder open once it is seen, so that checking, writing and undoing agree on it."""

    def __init__(self, root: int) -> None:
        self._open: dict[Parts, int] = {(): root}
        self._made: list[Parts] = []

    def parent_of(self, file: Parts, *, make: bool = False) -> int:
        """The descriptor of a file's folder. Raises OSError."""
        for depth in range(len(file)):
            parts = file[:depth]
            if parts not in self._open:
                parent = self._open[parts[:-1]]
                if make:
                    with suppress(FileExistsError):
                        os.mkdir(parts[-1], dir_fd=parent)
                        self._made.append(parts)
                self._open[parts] = open_folder(parent, parts[-1])
        return self._open[file[:-1]]

    def has(self, parts: Parts) -> bool:
        """Whether there is anything of this name in a folder that has been seen."""
        folder = self._open.get(parts[:-1])
        return folder is not None and status_of(folder, parts[-1]) is not None

    def sync(self) -> None:
        """Make the names in them durable."""
        for folder in self._open.values():
            try:
                os.fsync(folder)
            except OSError as error:
                # Some shared file systems cannot sync a folder at all.
                if error.errno != errno.EINVAL:
                    raise

    def remove_made(self) -> None:
        """Take away the folders that were made, unless someone else has used them since."""
        for parts in reversed(self._made):
            with suppress(OSError):
                os.rmdir(parts[-1], dir_fd=self._open[parts[:-1]])

    def close(self) -> None:
        """Close all but the root."""
        for parts, folder in self._open.items():
            if parts:
                os.close(folder)


@contextmanager
def locked_folders(root: Root, stop: Stop) -> Iterator[Folders]:
    """Waits until no other change, of any process, is under way in this root.

    The lock is on the root itself. So it needs no file, outlives no process and cannot deadlock.
    """
    with root.folder(()) as descriptor:
        while not _try_lock(descriptor):
            stop.check(wait=_LOCK_RETRY_SECONDS)
        folders = Folders(descriptor)
        try:
            yield folders
        finally:
            folders.close()
            # Closing would not release it while a forked child has a copy of the descriptor.
            fcntl.flock(descriptor, fcntl.LOCK_UN)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
