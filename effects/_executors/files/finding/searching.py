"""Searches the text files of a tree."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice

from greenroom.effects._executors.files.contents import MAX_FILE_BYTES, chunks_of
from greenroom.effects._executors.files.finding.queries import Place, Query
from greenroom.effects._executors.files.finding.walking import Entry, Walk
from greenroom.effects._executors.files.paths import open_file
from greenroom.effects._executors.files.requests import Search
from greenroom.effects._executors.files.stopping import Stop
from greenroom.effects._executors.files.text.encodings import encoding_of
from greenroom.effects._outputs.outlet import Outlet
from greenroom.effects._outputs.output import ToolOutput

_MAX_MATCHES = 100
_MAX_CHARACTERS = 16 * 1024 * 1024
_LINE_WIDTH = 400


def search(request: Search, query: Query, walk: Walk, outlet: Outlet, stop: Stop) -> ToolOutput:
    """A heading, and then `path:line:column:text` for a match and `path-line-text` around it."""
    room = request.max_results or _MAX_MATCHES
    report: list[str] = []
    matches: list[dict[str, object]] = []
    has_more = False
    with closing(walk.entries()) as entries:
        for entry in entries:
            text = _text_of(entry, walk, stop)
            places = list(islice(query.places(text, stop), room + 1))
            has_more, places = len(places) > room, places[:room]
            room -= len(places)
            if places:
                report += _quoted(entry, text, places, request.context_lines, outlet)
            matches += [{"path": entry.path, "line": at.line, "column": at.column} for at in places]
            if has_more:
                break
    notes = [f"matching lines: {len(matches)}", *walk.notes(found=bool(matches))]
    if not matches:
        notes.insert(1, "binary files are not searched")
    if has_more:
        notes.insert(1, "there are more, so narrow the search or raise max_results")
    return ToolOutput(
        "\n".join([f"[{'; '.join(notes)}]", *report]),
        metadata={"matches": matches, "truncated": has_more or bool(walk.gaps)},
    )


def _text_of(entry: Entry, walk: Walk, stop: Stop) -> str:
    """What there is to search, which is nothing unless this is a text file."""
    if not stat.S_ISREG(entry.mode):
        return ""
    text = ""
    try:
        with open_file(entry.folder, entry.parts[-1]) as file:
            if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                walk.note_gap(entry, "too large")
            elif encoding := encoding_of(chunks_of(file, stop)):
                for piece in encoding.show(chunks_of(file, stop, start=len(encoding.mark))):
                    text += piece
                    if len(text) > _MAX_CHARACTERS:
                        walk.note_gap(entry, f"past {_MAX_CHARACTERS} characters")
                        break
    except OSError as error:
        walk.note_gap(entry, error.strerror)
    return text


def _quoted(
    entry: Entry, text: str, places: Sequence[Place], context: int, outlet: Outlet
) -> Iterator[str]:
    lines = text.removesuffix("\n").split("\n", places[-1].line + context)
    columns = {place.line: place.column for place in places}
    wanted = {line + step for line in columns for step in range(-context, context + 1)}
    for number in sorted(number for number in wanted if 1 <= number <= len(lines)):
        column = columns.get(number)
        where = f"-{number}-" if column is None else f":{number}:{column}:"
        yield entry.label + where + _clipped(lines[number - 1], column or 1, outlet)


def _clipped(line: str, column: int, outlet: Outlet) -> str:
    if len(line) <= _LINE_WIDTH:
        return line
    start = max(0, column - _LINE_WIDTH // 4)
    end = start + _LINE_WIDTH
    return ("…" if start else "") + outlet.mend_cut(line[start:end]) + ("…" if line[end:] else "")
