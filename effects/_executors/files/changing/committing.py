"""Carries edits out, all or none.

First each new file is written, and each old one is kept, under a spare name beside its path. That
is the slow part, and can be stopped. Then renames put the new files in place. If one fails, renames
put the old ones back.
"""

import os
import secrets
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress

from attrs import frozen

from greenroom.effects._executors.errors import failure
from greenroom.effects._executors.files.changing.edits import Draft, Edit, Original
from greenroom.effects._executors.files.changing.folders import Folders
from greenroom.effects._executors.files.contents import chunks_of
from greenroom.effects._executors.files.paths import explained, open_file, status_of
from greenroom.effects._executors.files.stopping import Stop
from greenroom.effects._tools.errors import InDoubt


@frozen
class _Staged:
    """An edit, with the spare names in its `folder` of the `new` file and the `old` one."""

    edit: Edit
    folder: int
    new: str | None
    old: str | None

    def put(self, spare: str | None) -> None:
        name = self.edit.parts[-1]
        if spare is None:
            os.unlink(name, dir_fd=self.folder)
        else:
            os.replace(spare, name, src_dir_fd=self.folder, dst_dir_fd=self.folder)


def commit(edits: Sequence[Edit], folders: Folders, stop: Stop) -> None:
    """Raises `ToolError` if nothing has changed, or `InDoubt` if something could not be undone."""
    spares = _Spares(folders, stop)
    try:
        try:
            staged = [spares.stage(edit) for edit in edits if not edit.changes_nothing]
            stop.check()
            _swap(staged, folders, spares)
        finally:
            spares.remove()
    except BaseException:
        folders.remove_made()
        raise


def _swap(staged: Sequence[_Staged], folders: Folders, spares: "_Spares") -> None:
    done: list[_Staged] = []
    try:
        # Deletions come last, so that a file on the move has a name even if the power fails.
        for step in sorted(staged, key=lambda step: step.new is None):
            with explained(step.edit.path):
                _check_untouched(step)
                step.put(step.new)
            done.append(step)
        with explained("the workspace"):
            folders.sync()
    except BaseException as error:
        if stuck := [step for step in reversed(done) if not _undo(step, spares)]:
            paths = ", ".join(
                step.edit.path + (f" (the old file is {step.old} beside it)" if step.old else "")
                for step in stuck
            )
            raise InDoubt(f"{error} These were changed and cannot be put back: {paths}") from error
        raise


def _check_untouched(step: _Staged) -> None:
    """The lock binds neither editors nor commands."""
    found = step.edit.before.status if step.edit.before else None
    if _mark(status_of(step.folder, step.edit.parts[-1])) != _mark(found):
        raise failure(
            f"Conflict: something else has just changed {step.edit.path!r}. Read it again."
        )


def _mark(status: os.stat_result | None) -> tuple[int, ...] | None:
    return None if status is None else (status.st_ino, status.st_size, status.st_mtime_ns)


def _undo(step: _Staged, spares: "_Spares") -> bool:
    try:
        step.put(step.old)
    except OSError:
        spares.keep(step.old)
        return False
    return True


class _Spares:
    """Files under names of no meaning, which last only as long as a commit."""

    def __init__(self, folders: Folders, stop: Stop) -> None:
        self._folders = folders
        self._stop = stop
        self._homes: dict[str, int] = {}

    def stage(self, edit: Edit) -> _Staged:
        self._stop.check()
        with explained(edit.path):
            folder = self._folders.parent_of(edit.parts, make=True)
            new = self._drafted(edit.after, folder) if edit.after else None
            old = self._twin(edit.before, folder) if edit.before else None
        return _Staged(edit, folder, new, old)

    def keep(self, name: str | None) -> None:
        self._homes.pop(name or "", None)

    def remove(self) -> None:
        for name, folder in self._homes.items():
            # Most have been renamed, and failing to tidy up must not hide what happened.
            with suppress(OSError):
                os.unlink(name, dir_fd=folder)

    def _drafted(self, draft: Draft, folder: int) -> str:
        if draft.source is not None and draft.data == draft.source.data:
            return self._twin(draft.source, folder)
        return self._written([draft.data or b""], draft.source, folder)

    def _twin(self, original: Original, folder: int) -> str:
        home, name = self._folders.parent_of(original.parts), original.parts[-1]
        spare = self._new_name(folder)
        try:
            os.link(name, spare, src_dir_fd=home, dst_dir_fd=folder, follow_symlinks=False)
        except OSError:
            # Not every file system has hard links, and none has them across mounts.
            with open_file(home, name) as file:
                return self._written(chunks_of(file, self._stop), original, folder)
        return spare

    def _written(self, chunks: Iterable[bytes], like: Original | None, folder: int) -> str:
        spare = self._new_name(folder)
        # The text of a private file must not be open to others even for a moment.
        mode = 0o666 if like is None else 0o600
        descriptor = os.open(spare, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=folder)
        with open(descriptor, "wb") as file:
            file.writelines(chunks)
            file.flush()
            if like is not None:
                _take_on(descriptor, like.status)
            os.fsync(descriptor)
        return spare

    def _new_name(self, folder: int) -> str:
        name = f".greenroom-{secrets.token_hex(8)}.tmp"
        self._homes[name] = folder
        return name


def _take_on(descriptor: int, status: os.stat_result) -> None:
    # Anyone may keep a group that they are in, but only root can give a file away.
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(OSError):
            os.fchown(descriptor, owner, group)
    # As when a file is written in place, new code does not inherit the right to run as another.
    os.fchmod(descriptor, stat.S_IMODE(status.st_mode) & ~(stat.S_ISUID | stat.S_ISGID))
