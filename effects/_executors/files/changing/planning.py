"""Works out in memory what a request would do, and finds every conflict before anything is done."""

import os
from collections.abc import Sequence
from functools import partial

from attrs import evolve

from greenroom.effects._executors.errors import failure
from greenroom.effects._executors.files.changing.edits import Draft, Edit, Original
from greenroom.effects._executors.files.changing.folders import Folders
from greenroom.effects._executors.files.changing.guard import parts_to_change, refuse_git_folder
from greenroom.effects._executors.files.contents import chunks_of, version_of
from greenroom.effects._executors.files.paths import Parts, Root, explained, open_file
from greenroom.effects._executors.files.requests import FileChange, Hunk, WriteFile
from greenroom.effects._executors.files.stopping import Stop
from greenroom.effects._executors.files.text.encodings import UTF_8, Encoding, encoding_of
from greenroom.effects._executors.files.text.hunks import Misfit, with_hunk
from greenroom.effects._executors.files.text.lines import rewritten

MAX_EDIT_BYTES = 16 * 1024 * 1024
MAX_PATCH_BYTES = 256 * 1024 * 1024


class Plan:
    """Each step sees what the steps before it would leave. A conflict raises `ToolError`."""

    def __init__(self, root: Root, folders: Folders, stop: Stop) -> None:
        self._root = root
        self._folders = folders
        self._stop = stop
        self._edits: dict[Parts, Edit] = {}
        self._named: set[str] = set()
        self._bytes_held = 0

    def edits(self) -> list[Edit]:
        """One for each path that was named, in that order."""
        files = {parts for parts, edit in self._edits.items() if edit.after is not None}
        for parts in files:
            if clash := files.intersection(parts[:size] for size in range(len(parts))):
                raise failure(f"{'/'.join(min(clash))!r} cannot be both a file and a folder.")
        return list(self._edits.values())

    def write(self, request: WriteFile) -> None:
        """Add the writing of a whole file."""
        edit = self._look_up(request.path)
        self._check_version(edit, request.expected_version)
        if edit.after is None:
            if not request.create:
                raise failure(f"{edit.path!r} does not exist, and create is off.")
            self._set(edit, Draft(None, request.content.encode()))
            return
        if not request.overwrite:
            raise failure(f"{edit.path!r} already exists, and overwrite is off.")
        data = self._editable(edit)
        encoding = encoding_of([data])
        text = request.content.removeprefix("\ufeff" if encoding and encoding.mark else "")
        if encoding is not None:
            text = rewritten(encoding.decode(data), text)
        self._set(edit, evolve(edit.after, data=_encoded(text, encoding or UTF_8, edit.path)))

    def change(self, change: FileChange) -> None:
        """Add one change of a patch."""
        if change.content is not None:
            self._set(self._vacant(change.path), Draft(None, change.content.encode()))
            return
        edit = self._look_up(change.path)
        draft = edit.after
        if draft is None:
            raise failure(f"{edit.path!r} does not exist, so there is nothing to {change.action}.")
        self._check_version(edit, change.expected_version)
        if change.hunks:
            draft = evolve(draft, data=self._patched(edit, change.hunks))
        self._set(edit, draft if change.action == "modify" else None)
        if change.to is not None:
            self._set(self._vacant(change.to), draft)

    def _look_up(self, path: str) -> Edit:
        self._stop.check()
        parts = parts_to_change(self._root, path)
        if parts not in self._edits:
            with explained(path):
                before = self._original(parts)
                for depth in range(len(parts)):
                    self._named.add(_folded(parts[: depth + 1]))
                    refuse_git_folder(path, partial(self._may_hold, parts[:depth]))
            self._edits[parts] = Edit.leaving(parts, before)
        return self._edits[parts]

    def _may_hold(self, folder: Parts, name: str) -> bool:
        return _folded((*folder, name)) in self._named or self._folders.has((*folder, name))

    def _original(self, parts: Parts) -> Original | None:
        try:
            file = open_file(self._folders.parent_of(parts), parts[-1])
        except FileNotFoundError:
            return None
        with file:
            status = os.fstat(file.fileno())
            # What is only moved or deleted need not be held, so running out of room is no fault.
            if status.st_size > min(MAX_EDIT_BYTES, MAX_PATCH_BYTES - self._bytes_held):
                return Original(parts, status, None)
            self._bytes_held += status.st_size
            return Original(parts, status, b"".join(chunks_of(file, self._stop)))

    def _vacant(self, path: str) -> Edit:
        edit = self._look_up(path)
        if edit.after is not None:
            raise failure(f"{path!r} already exists. Modify it, or delete it first.")
        return edit

    def _set(self, edit: Edit, after: Draft | None) -> None:
        self._edits[edit.parts] = evolve(edit, after=after)

    def _check_version(self, edit: Edit, expected: str | None) -> None:
        if expected is None:
            return
        original = edit.after.source if edit.after else None
        found = "none, as it does not exist" if original is None else self._version(original)
        if found != expected:
            raise failure(
                f"Conflict: {edit.path!r} has changed. The expected version is {expected},"
                f" and its version is {found}. Read it again."
            )

    def _version(self, original: Original) -> str:
        if original.data is not None:
            return version_of([original.data])
        parts = original.parts
        with (
            explained("/".join(parts)),
            open_file(self._folders.parent_of(parts), parts[-1]) as file,
        ):
            return version_of(chunks_of(file, self._stop))

    def _editable(self, edit: Edit) -> bytes:
        assert edit.after is not None
        if edit.after.data is None:
            raise failure(
                f"{edit.path!r} is too large to edit. The limits are {MAX_EDIT_BYTES} bytes"
                f" for a file and {MAX_PATCH_BYTES} for the files of a patch."
            )
        # Replacing a file takes only the right to write its folder, so its own must be asked for.
        if source := edit.after.source:
            folder = self._folders.parent_of(source.parts)
            if not os.access(source.parts[-1], os.W_OK, dir_fd=folder):
                raise failure(f"{edit.path!r} is read-only.")
        return edit.after.data

    def _patched(self, edit: Edit, hunks: Sequence[Hunk]) -> bytes:
        data = self._editable(edit)
        encoding = encoding_of([data])
        if encoding is None:
            raise failure(f"{edit.path!r} is binary, so hunks cannot apply to it.")
        text = encoding.decode(data)
        for number, hunk in enumerate(hunks, 1):
            self._stop.check()
            try:
                text = with_hunk(text, hunk)
            except Misfit as misfit:
                where = f"{edit.path!r}, hunk {number} of {len(hunks)}"
                raise failure(f"Nothing was changed. In {where}: {misfit}") from None
        return _encoded(text, encoding, edit.path)


def _folded(parts: Parts) -> str:
    return "/".join(parts).casefold()


def _encoded(text: str, encoding: Encoding, path: str) -> bytes:
    try:
        return encoding.encode(text)
    except UnicodeEncodeError as error:
        character = text[error.start]
        raise failure(
            f"{path!r} is in {encoding}, which cannot hold {character!r} (U+{ord(character):04X})."
            " Use another character or an escape, or delete the file and create it anew as UTF-8."
        ) from None
