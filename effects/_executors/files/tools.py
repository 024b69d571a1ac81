"""The tools that a model is offered. Each only builds a request."""

from collections.abc import Callable

from attrs import evolve

from greenroom.effects._executors.errors import for_the_model
from greenroom.effects._executors.files.paths import tidied, tidied_folder
from greenroom.effects._executors.files.requests import (
    ApplyPatch,
    FileChange,
    ReadFile,
    Search,
    WriteFile,
)
from greenroom.effects._tools.contract import Tool, tool
from greenroom.effects._tools.terms import Annotations

_READS = Annotations(read_only=True, open_world=False)


def file_tools(prefix: str, *, may_write: bool) -> tuple[Tool, ...]:
    """Those that read, and those that write if that may be done."""
    offered: dict[Callable[..., object], Annotations] = {
        read_file: _READS,
        list_files: _READS,
        search: _READS,
    }
    if may_write:
        writes = Annotations(read_only=False, destructive=True, open_world=False)
        offered |= {write_file: writes, apply_patch: writes}
    return tuple(
        tool(
            function,
            name=prefix + function.__name__,
            annotations=annotations,
            repeatable=annotations is _READS,
        )
        for function, annotations in offered.items()
    )


async def read_file(
    path: str, start_line: int = 1, max_lines: int | None = None, start_column: int = 1
) -> ReadFile:
    """Read a text file. A heading in brackets, which is not part of the file, gives its version
    and, if it is long, where to go on.

    Args:
        path: Relative to the workspace, as in "src/app.py".
        start_line: The first line to read, counted from 1.
        max_lines: How many lines to read. By default, as many as fit.
        start_column: Only for going on within a line that was too long.
    """
    with for_the_model():
        return ReadFile(
            tidied(path), start_line=start_line, max_lines=max_lines, start_column=start_column
        )


async def list_files(
    path: str = "",
    depth: int | None = None,
    glob: str | None = None,
    include_hidden: bool = False,
    include_ignored: bool = False,
) -> Search:
    """List the files and folders under a folder, sorted. Folders end with "/".

    Args:
        path: Relative to the workspace, as in "src". "" is the workspace itself.
        depth: How many levels to list. By default, all.
        glob: Only paths that match, as in "*.py" or "tests/**/test_*.py".
        include_hidden: Also names that start with a dot.
        include_ignored: Also what git ignores.
    """
    with for_the_model():
        return Search(
            path=tidied_folder(path),
            depth=depth,
            glob=glob or None,
            include_hidden=include_hidden,
            include_ignored=include_ignored,
        )


async def search(
    query: str,
    path: str = "",
    regex: bool = False,
    ignore_case: bool = False,
    glob: str | None = None,
    context_lines: int = 0,
    max_results: int = 100,
    include_hidden: bool = False,
    include_ignored: bool = False,
) -> Search:
    """Find the lines of text files that hold some text. Gives path:line:column:text for each.

    Args:
        query: What to find within one line.
        path: A file or folder, relative to the workspace. "" is the workspace itself.
        regex: Take the query as a regular expression (RE2: no lookaround or backreferences).
        ignore_case: Match upper and lower case alike.
        glob: Only files that match, as in "*.py", or that do not, as in "!*.md".
        context_lines: How many lines to show before and after each match.
        max_results: The most matching lines to give.
        include_hidden: Also names that start with a dot.
        include_ignored: Also what git ignores.
    """
    with for_the_model():
        return Search(
            query,
            path=tidied_folder(path),
            regex=regex,
            ignore_case=ignore_case,
            glob=glob or None,
            context_lines=context_lines,
            max_results=max_results,
            include_hidden=include_hidden,
            include_ignored=include_ignored,
        )


async def write_file(
    path: str, content: str, overwrite: bool = True, expected_version: str | None = None
) -> WriteFile:
    """Write a whole file, making any folders that it needs. A file that exists keeps its
    encoding, its line ends and any lack of a final newline. To change a part, use a patch.

    Args:
        path: Relative to the workspace, as in "src/app.py".
        content: All its text.
        overwrite: Whether a file that exists may be replaced.
        expected_version: The version that you read, to fail if the file has changed since.
    """
    with for_the_model():
        return WriteFile(
            tidied(path), content, overwrite=overwrite, expected_version=expected_version or None
        )


async def apply_patch(changes: list[FileChange], dry_run: bool = False) -> ApplyPatch:
    """Modify, create, rename and delete files. Either all the changes are made or none is.

    Args:
        changes: Made in order. Paths are relative to the workspace. The old_text of each hunk
            must be copied exactly, and occur once in the file as earlier hunks left it. Write
            line ends as LF, whatever the file has. An expected_version is the one that you read.
        dry_run: Only check that the changes would apply.
    """
    with for_the_model():
        return ApplyPatch(map(_tidied_change, changes), dry_run=dry_run)


def _tidied_change(change: FileChange) -> FileChange:
    return evolve(change, path=tidied(change.path), to=change.to and tidied(change.to))
