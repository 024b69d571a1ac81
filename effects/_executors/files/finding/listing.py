"""Lists a tree."""

import stat
from contextlib import closing
from itertools import islice

from greenroom.effects._executors.files.finding.walking import Walk
from greenroom.effects._executors.files.requests import Search
from greenroom.effects._outputs.output import ToolOutput

_MAX_ENTRIES = 10_000
_SUFFIXES = {stat.S_IFREG: "", stat.S_IFDIR: "/", stat.S_IFLNK: " (link)"}


def list_entries(request: Search, walk: Walk) -> ToolOutput:
    """A heading, and then a path on each line."""
    most = request.max_results or _MAX_ENTRIES
    with closing(walk.entries()) as entries:
        lines = [
            entry.label + _SUFFIXES.get(stat.S_IFMT(entry.mode), " (special)")
            for entry in islice(entries, most + 1)
        ]
    has_more, lines = len(lines) > most, lines[:most]
    notes = [f"entries: {len(lines)}", *walk.notes(found=bool(lines))]
    if has_more:
        notes.insert(1, "there are more, so narrow path, depth or glob")
    return ToolOutput(
        "\n".join([f"[{'; '.join(notes)}]", *lines]),
        metadata={"entries": len(lines), "truncated": has_more or bool(walk.gaps)},
    )
