"""Walks a tree in sorted order, never through a link."""

import os
import stat
from collections.abc import Generator, Iterator
from contextlib import ExitStack

from attrs import frozen

from greenroom.effects._executors.files.finding.globs import Globs
from greenroom.effects._executors.files.finding.ignoring import Ignored
from greenroom.effects._executors.files.links import Symlinks, parts_to_read
from greenroom.effects._executors.files.paths import (
    Parts,
    Root,
    open_folder,
    require_file,
    status_of,
)
from greenroom.effects._executors.files.requests import Search
from greenroom.effects._executors.files.stopping import Stop

MAX_DEPTH = 100

_GAPS_NAMED = 10


@frozen
class Entry:
    """Something in a tree. The descriptor of its `folder` is open until the walk goes on."""

    folder: int
    parts: Parts
    mode: int

    @property
    def path(self) -> str:
        """From the root."""
        return "/".join(self.parts)

    @property
    def label(self) -> str:
        """Its path, quoted if it would not stay on one line."""
        return self.path if self.path.isprintable() else repr(self.path)


class Walk:
    """The entries that a request selects. It keeps count of the `gaps` in what it has seen."""

    def __init__(self, request: Search, root: Root, symlinks: Symlinks, stop: Stop) -> None:
        self.gaps = 0
        self._named_gaps: list[str] = []
        self._request = request
        self._root = root
        self._hides_links = symlinks == "reject"
        self._stop = stop
        self._start = parts_to_read(root, request.path, symlinks)
        self._glob = None if request.glob is None else Globs([request.glob.encode()])

    def entries(self) -> Generator[Entry, None, None]:
        """Each folder before its contents. What the request names is never hidden or ignored."""
        ignored = Ignored()
        for depth, name in enumerate(self._start):
            with self._root.folder(self._start[:depth]) as folder:
                status = os.lstat(name, dir_fd=folder)
                if depth == len(self._start) - 1 and not stat.S_ISDIR(status.st_mode):
                    require_file(status)
                    yield Entry(folder, self._start, status.st_mode)
                    return
                ignored = self._rules_in(folder, self._start[:depth], ignored)
        with self._root.folder(self._start) as folder:
            yield from self._contents(folder, self._start, ignored)

    def note_gap(self, entry: Entry, reason: str | None) -> None:
        """Something could not be looked at, or not all of it."""
        self.gaps += 1
        if len(self._named_gaps) < _GAPS_NAMED:
            self._named_gaps.append(f"{entry.label} ({reason})")

    def notes(self, *, found: bool) -> list[str]:
        """What a model should know before it concludes that something is not there."""
        notes = [f"{self.gaps} not covered: {', '.join(self._named_gaps)}"] if self.gaps else []
        if not found and not (self._request.include_hidden and self._request.include_ignored):
            notes.append("include_hidden and include_ignored cover more")
        if not found and "{" in (self._request.glob or ""):
            notes.append("a glob has no {a,b}, so ask for each in turn")
        return notes

    def _contents(self, folder: int, parts: Parts, ignored: Ignored) -> Iterator[Entry]:
        ignored = self._rules_in(folder, parts, ignored)
        for name in sorted(os.listdir(folder)):
            self._stop.check()
            if name == ".git" or (name.startswith(".") and not self._request.include_hidden):
                continue
            status = status_of(folder, name)
            if status is None or (self._hides_links and stat.S_ISLNK(status.st_mode)):
                continue
            entry = Entry(folder, (*parts, name), status.st_mode)
            is_folder = stat.S_ISDIR(status.st_mode)
            if ignored.covers(entry.parts, is_folder=is_folder):
                continue
            if self._is_selected(entry.parts, is_folder=is_folder):
                yield entry
            if is_folder and len(entry.parts) - len(self._start) != self._request.depth:
                yield from self._descend(entry, ignored)

    def _descend(self, entry: Entry, ignored: Ignored) -> Iterator[Entry]:
        if len(entry.parts) - len(self._start) >= MAX_DEPTH:
            self.note_gap(entry, "too deep")
            return
        try:
            with ExitStack() as opened:
                folder = open_folder(entry.folder, entry.parts[-1])
                opened.callback(os.close, folder)
                yield from self._contents(folder, entry.parts, ignored)
        except OSError as error:
            self.note_gap(entry, error.strerror)

    def _rules_in(self, folder: int, parts: Parts, outer: Ignored) -> Ignored:
        return outer if self._request.include_ignored else outer.inside(folder, parts)

    def _is_selected(self, parts: Parts, *, is_folder: bool) -> bool:
        if self._glob is None:
            return True
        # Models write a glob from the root as often as from the folder that they named.
        for path in (parts, parts[len(self._start) :]):
            # Only exclusion extends to what is in a folder: `src/*` is one level.
            for size in range(len(path), 0, -1):
                verdict = self._glob.verdict(path[:size], is_folder=is_folder or size < len(path))
                if verdict is False or (verdict and size == len(path)):
                    return verdict
        return (self._request.glob or "").startswith("!")
