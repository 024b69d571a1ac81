"""Runs git on a repository of our own, so that no config or hook of anyone else's applies.

Its attributes turn every conversion off: a file is stored, compared and written byte for byte.
"""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

from attrs import frozen

from greenroom.effects._executors.commands.capture import COMPLAINT_BYTES, Capture, Streams
from greenroom.effects._executors.commands.process import Invocation, run_unconfined
from greenroom.effects._executors.git.program import ENV, SETTINGS, check_exit
from greenroom.effects._host import Host
from greenroom.effects._tools.errors import ToolError

MAX_LISTING_BYTES = 64 * 1024 * 1024
AS_BINARY = ("-c", "diff.ours.binary=true")
"""The options under which a diff takes every file for binary."""

_ATTRIBUTES = "* -text -filter -ident !working-tree-encoding diff=ours\n"


class TooMuchOutput(ToolError):
    """Git printed more than was allowed."""


@frozen(kw_only=True)
class Plumbing:
    """Git, on the files of `tree` and the repository at `git_dir`."""

    program: Path
    git_dir: Path
    tree: Path
    host: Host

    async def run(
        self,
        *words: str,
        env: Mapping[str, str] | None = None,
        stdin: BinaryIO | None = None,
        most: int = MAX_LISTING_BYTES,
        may_find_nothing: bool = False,
    ) -> bytes:
        """All that it prints. Raises `ToolError`."""
        settings = [word for setting in SETTINGS for word in ("-c", setting)]
        places = {"GIT_DIR": str(self.git_dir), "GIT_WORK_TREE": str(self.tree)}
        invocation = Invocation(
            argv=[str(self.program), *settings, *words],
            cwd=self.tree,
            env={**ENV, **places, **(env or {})},
        )
        streams = Streams(Capture(head=most, tail=0), Capture(head=COMPLAINT_BYTES, tail=0))
        descriptor = subprocess.DEVNULL if stdin is None else stdin.fileno()
        code = await run_unconfined(invocation, streams, self.host, stdin=descriptor)
        check_exit(code, streams, may_find_nothing=may_find_nothing)
        if streams.stdout.overflowed:
            message = f"The repository has too many files: their names pass {most:,} bytes."
            raise TooMuchOutput(message, nothing_happened=True)
        return bytes(streams.stdout.head)

    async def line(self, *words: str, env: Mapping[str, str] | None = None) -> str:
        """The one line that it prints, which is empty if it finds nothing."""
        return os.fsdecode(await self.run(*words, env=env, may_find_nothing=True)).strip()


def isolate(git_dir: Path, store: Path) -> None:
    """Set a new repository up to read the objects and ignored names of `store`. This blocks."""
    (git_dir / "objects/info/alternates").write_bytes(b"%s\n" % os.fsencode(store / "objects"))
    (git_dir / "info").mkdir()
    (git_dir / "info/attributes").write_text(_ATTRIBUTES)
    if (store / "info/exclude").is_file():
        (git_dir / "info/exclude").symlink_to(store / "info/exclude")
