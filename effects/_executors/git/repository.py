"""Finds the repository that a folder belongs to."""

import os
from contextlib import suppress
from pathlib import Path

from attrs import frozen

from greenroom.effects._executors.errors import failure
from greenroom.effects._tools.errors import Blocked

_POINTER_BYTES = 64 * 1024


@frozen
class Repository:
    """A work `tree` and its `git_dir`. `stores` are all the folders that hold its history."""

    tree: Path
    git_dir: Path
    stores: tuple[Path, ...]

    @property
    def common(self) -> Path:
        """The git folder that all its work trees share."""
        return self.stores[1]


def find_repository(root: Path, reach: tuple[Path, ...] | None) -> Repository:
    """The nearest at or above `root`. This blocks, and raises `ToolError` if there is none.

    Git's own search would accept any folder with a HEAD and a config, which a model can write.
    If the root's own `.git` leads out of `reach`, this raises `Blocked`.
    """
    for tree in (root, *root.parents):
        pointed_to = _pointed_to(tree / ".git", "gitdir: ")
        git_dir = pointed_to[0] if pointed_to else tree / ".git"
        if os.path.lexists(git_dir / "HEAD"):
            common = next(iter(_pointed_to(git_dir / "commondir")), git_dir)
            borrowed = _pointed_to(common / "objects/info/alternates", base=common / "objects")
            stores = (git_dir.resolve(), common.resolve(), *borrowed)
            if tree == root and reach is not None:
                _check_reach(stores, reach)
            return Repository(tree, stores[0], stores)
    raise failure("The workspace is not in a git repository.")


def _check_reach(stores: tuple[Path, ...], reach: tuple[Path, ...]) -> None:
    if not all(any(map(store.is_relative_to, reach)) for store in stores):
        raise Blocked(
            "The workspace's .git, which commands can write, leads to history outside it."
            " The host can list that repository in Workspace(readable=)."
        )


def _pointed_to(file: Path, label: str = "", *, base: Path | None = None) -> list[Path]:
    """The folders that a file lists, one to a line, if there is such a file."""
    with suppress(OSError, ValueError):
        if file.is_file():
            with file.open("rb") as pointer:
                lines = map(os.fsdecode, pointer.read(_POINTER_BYTES).splitlines())
            start = base or file.parent
            return [
                Path(os.path.realpath(start / line.removeprefix(label))) for line in lines if line
            ]
    return []
