"""Tells the model and the host what edits come to."""

import mimetypes
from collections.abc import Iterator, Sequence
from pathlib import Path

from greenroom.effects._executors.files.changing.edits import Edit
from greenroom.effects._executors.files.contents import version_of
from greenroom.effects._executors.files.stopping import Stop
from greenroom.effects._executors.files.text.diffs import unified_diff
from greenroom.effects._executors.files.text.encodings import encoding_of
from greenroom.effects._executors.files.text.lines import as_shown, split_lines
from greenroom.effects._outputs.outlet import Outlet
from greenroom.effects._outputs.output import MAX_ARTIFACTS, ToolOutput
from greenroom.kernel import Artifact, Display


def report(
    edits: Sequence[Edit], root: Path, outlet: Outlet, stop: Stop, *, dry_run: bool
) -> ToolOutput:
    """A line for each path with its new version, a diff to display, and the files as artifacts."""
    lines = ["Dry run: nothing was changed. The patch would leave:"] if dry_run else []
    files, diff = [], ""
    for edit in edits:
        stop.check()
        data = edit.after.data if edit.after else None
        outcome, version = _outcome(edit), None if data is None else version_of([data])
        lines.append(f"{edit.path}: {outcome}" + (f"; version {version}" if version else ""))
        files.append({"path": edit.path, "outcome": outcome, "version": version})
        if len(diff) <= outlet.display_bytes and not edit.changes_nothing:
            diff += "".join(_diff(edit, outlet))
    written = [edit.path for edit in edits if edit.after and not (dry_run or edit.changes_nothing)]
    return ToolOutput(
        "\n".join(lines),
        display=Display(diff, "diff") if diff else None,
        artifacts=[_artifact(root, path) for path in written[:MAX_ARTIFACTS]],
        metadata={"files": files, "dry_run": dry_run},
    )


def _outcome(edit: Edit) -> str:
    if edit.changes_nothing:
        return "unchanged"
    if edit.after is None:
        return "removed"
    return "created" if edit.before is None else "modified"


def _diff(edit: Edit, outlet: Outlet) -> Iterator[str]:
    old_name = f"a/{edit.path}" if edit.before else "/dev/null"
    new_name = f"b/{edit.path}" if edit.after else "/dev/null"
    old = _lines(edit.before.data, outlet) if edit.before else []
    new = _lines(edit.after.data, outlet) if edit.after else []
    if old is None or new is None:
        yield f"Binary files {old_name} and {new_name} differ\n"
    else:
        yield f"--- {old_name}\n+++ {new_name}\n"
        yield from unified_diff(old, new)


def _lines(data: bytes | None, outlet: Outlet) -> list[str] | None:
    if data is None or (encoding := encoding_of([data])) is None:
        return None
    # A secret of several lines would not be recognised once they are marked.
    return split_lines(outlet.redact(as_shown(encoding.decode(data))))


def _artifact(root: Path, path: str) -> Artifact:
    uri = (root / path).as_uri()
    return Artifact(path, mime_type=mimetypes.guess_type(uri)[0], uri=uri)
