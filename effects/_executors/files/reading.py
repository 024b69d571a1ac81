"""Reads a part of a file."""

import os
from collections.abc import Iterable
from typing import Any, BinaryIO

from attrs import frozen

from greenroom.effects._executors.errors import failure
from greenroom.effects._executors.files.contents import MAX_FILE_BYTES, chunks_of, version_of
from greenroom.effects._executors.files.links import Symlinks, parts_to_read
from greenroom.effects._executors.files.paths import Root, explained, open_file
from greenroom.effects._executors.files.requests import ReadFile
from greenroom.effects._executors.files.stopping import Stop
from greenroom.effects._executors.files.text.encodings import UTF_8, encoding_of
from greenroom.effects._executors.pages import page_bytes
from greenroom.effects._outputs.outlet import Outlet
from greenroom.effects._outputs.output import ToolOutput

_HEADING_BYTES = 300
"""More than a heading takes, apart from its path."""


@frozen
class _Excerpt:
    text: str
    is_last: bool
    total_lines: int


def read(
    request: ReadFile, root: Root, symlinks: Symlinks, outlet: Outlet, stop: Stop
) -> ToolOutput:
    """A heading that says what was read and how to go on, and then the text."""
    with explained(request.path):
        *folders, name = parts_to_read(root, request.path, symlinks) or (".",)
        with root.folder(tuple(folders)) as folder, open_file(folder, name) as file:
            return _read_open(request, file, outlet, stop)


def _read_open(request: ReadFile, file: BinaryIO, outlet: Outlet, stop: Stop) -> ToolOutput:
    path, status = request.path, os.fstat(file.fileno())
    if status.st_size > MAX_FILE_BYTES:
        raise failure(f"{path!r} has {status.st_size} bytes. At most {MAX_FILE_BYTES} can be read.")
    # The version comes first, so that a change during the read makes it stale.
    version = version_of(chunks_of(file, stop))
    encoding = encoding_of(chunks_of(file, stop))
    metadata: dict[str, Any] = {
        "path": path,
        "version": version,
        "bytes": status.st_size,
        "modified": status.st_mtime,
        "encoding": encoding and str(encoding),
    }
    if encoding is None:
        heading = f"[{path}: binary, {status.st_size} bytes; version {version}]"
        return ToolOutput(heading, metadata=metadata)

    room = page_bytes(outlet) - _HEADING_BYTES - len(os.fsencode(path))
    max_bytes = min(request.max_bytes, max(room, 4))
    pieces = encoding.show(chunks_of(file, stop, start=len(encoding.mark)))
    excerpt = _excerpt(pieces, request, max_bytes)
    notes = [_extent(request, excerpt), f"version {version}"]
    if encoding != UTF_8:
        notes.insert(1, f"read as {encoding}")
    if not excerpt.is_last:
        notes.append(f"for more, read from {_next_place(request, excerpt.text)}")
    is_whole = excerpt.is_last and request.start_line == request.start_column == 1
    text = excerpt.text if is_whole else outlet.mend_cut(excerpt.text)
    metadata |= {"lines": excerpt.total_lines, "truncated": not excerpt.is_last}
    return ToolOutput(f"[{path}: {'; '.join(notes)}]\n{text}", metadata=metadata)


def _excerpt(pieces: Iterable[str], request: ReadFile, max_bytes: int) -> _Excerpt:
    """Goes through the whole text to count its lines, and holds little more than it returns."""
    kept, line_ends, is_open = "", 0, False
    columns_to_skip = request.start_column - 1
    for piece in filter(None, pieces):
        lines_to_skip = max(0, request.start_line - 1 - line_ends)
        line_ends += piece.count("\n")
        is_open = not piece.endswith("\n")
        if line_ends < request.start_line - 1 or len(kept) > max_bytes:
            continue
        rest = piece.split("\n", lines_to_skip)[-1]
        skipped, end, _ = rest[:columns_to_skip].partition("\n")
        columns_to_skip = 0 if end else columns_to_skip - len(skipped)
        kept += rest[len(skipped) :]
    total_lines = line_ends + is_open
    if request.start_line > max(total_lines, 1):
        raise failure(f"{request.path!r} has {total_lines} lines, so start_line is past its end.")
    text = _within(kept, request.max_lines, max_bytes)
    return _Excerpt(text, len(text) == len(kept), total_lines)


def _within(text: str, max_lines: int | None, max_bytes: int) -> str:
    if max_lines is not None and text.count("\n") >= max_lines:
        text = text.removesuffix(text.split("\n", max_lines)[-1])
    cut = text.encode()[:max_bytes].decode(errors="ignore")
    return text if cut == text else cut[: cut.rfind("\n") + 1] or cut


def _extent(request: ReadFile, excerpt: _Excerpt) -> str:
    if not excerpt.total_lines:
        return "empty"
    last = request.start_line + excerpt.text.count("\n", 0, -1)
    return f"lines {request.start_line}-{last} of {excerpt.total_lines}"


def _next_place(request: ReadFile, text: str) -> str:
    if whole_lines := text.count("\n"):
        return f"start_line={request.start_line + whole_lines}"
    return f"start_line={request.start_line}, start_column={request.start_column + len(text)}"
