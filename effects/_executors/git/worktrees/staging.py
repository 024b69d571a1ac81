"""Fills our own index with the files of a tree, as they are on disk.

`git add` would not do: it runs git inside any repository that it meets, under that one's config,
and it leaves out the files there.
"""

import os
import stat
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import BinaryIO

from attrs import evolve

from greenroom.effects._executors.errors import failure
from greenroom.effects._executors.files.stopping import Stop, call_stoppable
from greenroom.effects._executors.git.worktrees.plumbing import Plumbing

MAX_NESTED_REPOSITORIES = 256


async def stage(
    git: Plumbing, tracked: bytes, *, under: Path = Path(), env: Mapping[str, str] | None = None
) -> None:
    """Index the files of the listing `tracked`, and those `under` a folder that are not ignored."""
    await call_stoppable(git.host, partial(_clear_index, git.git_dir))
    names = [*tracked.split(b"\0"), *await _not_ignored(git, under)]
    with tempfile.TemporaryFile(dir=git.git_dir) as listing:
        await call_stoppable(git.host, partial(_write_storable, listing, git.tree, names))
        # A file may be deleted meanwhile.
        words = ("update-index", "--add", "--remove", "-z", "--stdin")
        await git.run(*words, stdin=listing, env=env)
    # With no files, that has written no index.
    await git.run("update-index", "--force-write-index")


def _clear_index(git_dir: Path, _: Stop) -> None:
    for name in ("index", "index.lock"):
        (git_dir / name).unlink(missing_ok=True)


async def _not_ignored(git: Plumbing, under: Path) -> list[bytes]:
    """While the index is empty, every file is one of its "others", and a repository is "name/"."""
    names: list[bytes] = []
    waiting = [(b"", under)]
    for _ in range(MAX_NESTED_REPOSITORIES + 1):
        top, folder = waiting.pop()
        listing = await evolve(git, tree=git.tree / os.fsdecode(top)).run(
            "ls-files", "-z", "--others", "--exclude-standard", "--", f":(literal){folder}"
        )
        for name in listing.split(b"\0")[:-1]:
            if name.endswith(b"/"):
                waiting.append((top + name, Path()))
            else:
                names.append(top + name)
        if not waiting:
            return names
    raise failure(f"The workspace holds more than {MAX_NESTED_REPOSITORIES} git repositories.")


def _write_storable(listing: BinaryIO, tree: Path, names: Iterable[bytes], stop: Stop) -> None:
    """List those that git can store: files and links that lie behind no link."""
    top = os.fsencode(tree)

    @cache
    def is_direct(folder: bytes) -> bool:
        return os.path.realpath(folder) == folder

    for name in sorted(set(names)):
        stop.check()
        path = os.path.join(top, name)
        with suppress(FileNotFoundError, NotADirectoryError):
            if is_direct(os.path.dirname(path)) and _is_file_or_link(os.lstat(path).st_mode):
                listing.write(name + b"\0")
    listing.seek(0)


def _is_file_or_link(mode: int) -> bool:
    return stat.S_ISREG(mode) or stat.S_ISLNK(mode)
