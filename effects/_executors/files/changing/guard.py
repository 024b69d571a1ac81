"""Keeps changes out of git's own folders, whose hooks and settings run code on the host later."""

import unicodedata
from collections.abc import Callable

from greenroom.effects._executors.files.paths import Parts, Root
from greenroom.effects._tools.errors import Blocked


def parts_to_change(root: Root, path: str) -> Parts:
    """The names in a path that may be written, without touching the disk. Raises `Blocked`."""
    parts = root.split(path)
    if not parts:
        raise Blocked('The path is empty. Name a file, as in "src/app.py".')
    if any(map(_means_git, (*root.path.parts, *parts))):
        raise _refusal(path)
    return parts


def is_git_folder(holds: Callable[[str], bool]) -> bool:
    """Whether git would take a folder that `holds` certain names for its own.

    It may be a bare repository, what `.git` points to, or one that a model is putting together.
    """
    return holds("HEAD") and (holds("commondir") or (holds("objects") and holds("refs")))


def refuse_git_folder(path: str, holds: Callable[[str], bool]) -> None:
    """Raises `Blocked` for a `path` that lies in such a folder."""
    if is_git_folder(holds):
        raise _refusal(path)


def _means_git(name: str) -> bool:
    # File systems variously disregard case, invisible characters, trailing dots and streams.
    visible = "".join(each for each in name if unicodedata.category(each) != "Cf")
    return visible.casefold().partition(":")[0].rstrip(". ") in (".git", "git~1")


def _refusal(path: str) -> Blocked:
    return Blocked(
        f"{path!r} is among git's own files, which cannot be changed here."
        " Change files of the working tree instead."
    )
