"""Asks git each question, and words its answer."""

import json
from collections.abc import Iterator, Sequence

from attrs import asdict, frozen

from greenroom.effects._executors.commands.capture import Capture
from greenroom.effects._executors.git.program import GitProgram
from greenroom.effects._outputs.outlet import Outlet
from greenroom.effects._outputs.output import ToolOutput
from greenroom.kernel import Display

# To learn whether a submodule is dirty, git would run in it, under a config that we have not seen.
_NOT_INTO_SUBMODULES = "--ignore-submodules=dirty"
_STATUS = ("status", "--porcelain=v1", "-z", "--untracked-files=all", _NOT_INTO_SUBMODULES)
_PATCH = ("--patch", "--relative", "--no-ext-diff", "--no-textconv", "--submodule=short")
_CUT_SHORT = "[cut short: ask for fewer paths]"


@frozen
class Change:
    """A changed file, with git's two letters: for the index, and for the work tree."""

    state: str
    path: str
    old_path: str | None

    def __str__(self) -> str:
        origin = "" if self.old_path is None else f"{_quoted(self.old_path)} -> "
        return f"{self.state} {origin}{_quoted(self.path)}"


async def head(git: GitProgram) -> ToolOutput:
    """The branch and the commit, but not its message, which may tell of other folders."""
    branch = await _line(git, "symbolic-ref", "--quiet", "--short", "HEAD")
    commit = await _line(git, "rev-parse", "--quiet", "--verify", "HEAD")
    place = f"On branch {branch}" if branch else "On no branch"
    text = f"{place}, at {commit}" if commit else f"{place}, with no commit yet"
    return ToolOutput(text, metadata={"branch": branch, "commit": commit})


async def status(git: GitProgram, paths: Sequence[str], *, staged: bool) -> ToolOutput:
    """The head, and a line for each change."""
    heading = await head(git)
    changes, truncated = await _changes(git, paths, staged=staged)
    text = f"{heading.text}\n{_listed([str(change) for change in changes], truncated)}"
    details = {"changes": [asdict(change) for change in changes], "truncated": truncated}
    return ToolOutput(text, metadata={**heading.metadata, **details})


async def changed_files(git: GitProgram, paths: Sequence[str], *, staged: bool) -> ToolOutput:
    """The name of each file that is changed, removed or new."""
    changes, truncated = await _changes(git, paths, staged=staged)
    files = sorted({change.path for change in changes})
    text = _listed([_quoted(file) for file in files], truncated)
    return ToolOutput(text, metadata={"files": files, "truncated": truncated})


async def diff(
    git: GitProgram, paths: Sequence[str], outlet: Outlet, *, staged: bool
) -> ToolOutput:
    """The changes as a patch."""
    # Unlike `git diff`, these never write the index, or fall back on comparing any two files.
    against = ["diff-index", "--cached", await _last_tree(git)] if staged else ["diff-files"]
    printed = await git.read(
        *against, *_PATCH, "--find-renames", _NOT_INTO_SUBMODULES, "--", *paths
    )
    patch = printed.ends(outlet)[0].decode()
    text = f"{patch}\n{_CUT_SHORT}" if printed.overflowed else patch or "No changes."
    display = Display(patch, "diff") if patch else None
    return ToolOutput(text, display=display, metadata={"truncated": printed.overflowed})


async def _last_tree(git: GitProgram) -> str:
    """What is staged is compared with the last commit, or with nothing."""
    commit = await _line(git, "rev-parse", "--quiet", "--verify", "HEAD")
    return commit or str(await _line(git, "hash-object", "-t", "tree", "--stdin"))


async def _line(git: GitProgram, *words: str) -> str | None:
    printed = await git.read(*words, may_find_nothing=True)
    return printed.head.decode(errors="backslashreplace").strip() or None


async def _changes(
    git: GitProgram, paths: Sequence[str], *, staged: bool
) -> tuple[list[Change], bool]:
    printed = await git.read(*_STATUS, "--", *paths)
    depth = len(git.root.relative_to(git.repository.tree).parts)
    changes = [each for each in _parsed(printed, depth) if not (staged and each.state[0] in " ?")]
    return changes, printed.overflowed


def _parsed(printed: Capture, depth: int) -> Iterator[Change]:
    """Git's paths start at the top of its tree, which is `depth` folders above the workspace."""

    def inside(path: str) -> str:
        return path.split("/", depth)[-1]

    # What follows the last NUL is nothing, or was cut short.
    records = iter(printed.head.decode(errors="backslashreplace").split("\0")[:-1])
    for record in records:
        state = record[:2]
        old_path = inside(next(records, "")) if {"R", "C"} & set(state) else None
        yield Change(state, inside(record[3:]), old_path)


def _listed(lines: list[str], truncated: bool) -> str:
    return "\n".join([*lines, _CUT_SHORT] if truncated else lines) or "No changes."


def _quoted(path: str) -> str:
    is_plain = path.isprintable() and not {" ", '"'} & set(path)
    return path if is_plain else json.dumps(path, ensure_ascii=not path.isprintable())
