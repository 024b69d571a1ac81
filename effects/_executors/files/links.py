"""What the host allows of symbolic links. None is ever written through, or followed outside."""

from typing import Literal, TypeAlias

from greenroom.effects._executors.files.paths import Parts, Root

Symlinks: TypeAlias = Literal["follow_reads", "no_follow", "reject"]


def parts_to_read(root: Root, path: str, symlinks: Symlinks) -> Parts:
    """What to open for `path`. Opening refuses any link that is still in it."""
    return root.resolve(path) if symlinks == "follow_reads" else root.split(path)
