"""Tells what has changed in a worktree since its start."""

import re
from contextlib import suppress
from pathlib import Path

from greenroom.effects._executors.errors import failure
from greenroom.effects._executors.git.worktrees.plumbing import AS_BINARY, Plumbing, TooMuchOutput
from greenroom.effects._executors.git.worktrees.staging import stage
from greenroom.effects._tools.errors import ToolError

MAX_PATCH_BYTES = 8 * 1024 * 1024

_DIFF = ("diff-index", "--cached", "--patch", "--binary", "--no-renames", "HEAD", "--")
_NEXT_FILE = re.compile(rb"(?<=\n)(?=diff --git )")


async def make_patch(git: Plumbing, entry: Path) -> str:
    """A patch that `git apply` takes. It compares files, so commits make no difference."""
    tracked = await git.run("ls-tree", "-z", "-r", "--name-only", "HEAD")
    # The child's index tells of ignored files that it has added. It may have broken that.
    with suppress(ToolError):
        tracked += await git.run("ls-files", "-z", env={"GIT_INDEX_FILE": str(entry / "index")})
    await stage(git, tracked)
    patch = await _diff(git)
    if not _is_text(patch):
        # A str cannot hold the lines of a file in another encoding, so that file goes as binary.
        binary = await _diff(git, *AS_BINARY)
        forms = zip(_NEXT_FILE.split(patch), _NEXT_FILE.split(binary), strict=True)
        patch = b"".join(lines if _is_text(lines) else coded for lines, coded in forms)
    if not _is_text(patch):
        raise failure("The worktree has a change that no patch can hold, such as a link's target.")
    return patch.decode()


async def _diff(git: Plumbing, *options: str) -> bytes:
    try:
        return await git.run("-c", "core.quotePath=true", *options, *_DIFF, most=MAX_PATCH_BYTES)
    except TooMuchOutput:
        raise failure(
            f"The worktree's changes make a patch of more than {MAX_PATCH_BYTES:,} bytes. Change"
            " less at a time, or list generated files in .gitignore."
        ) from None


def _is_text(data: bytes) -> bool:
    with suppress(UnicodeDecodeError):
        return "\0" not in data.decode()
    return False
