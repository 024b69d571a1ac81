"""Runs git so that nothing in a repository's config or attributes can make it run a program.

That holds without a sandbox. Where there is one, git is confined as well.
"""

import os
from functools import partial
from pathlib import Path
from typing import Self

from attrs import evolve, frozen

from greenroom.effects._executors.commands.capture import COMPLAINT_BYTES, Capture, Streams
from greenroom.effects._executors.commands.process import Invocation, run_unconfined
from greenroom.effects._executors.commands.programs import find_program
from greenroom.effects._executors.commands.sandbox.bubblewrap import (
    Bubblewrap,
    Unavailable,
    find_bubblewrap,
)
from greenroom.effects._executors.commands.sandbox.view import View, prefix_paths
from greenroom.effects._executors.errors import failure
from greenroom.effects._executors.files.paths import Root
from greenroom.effects._executors.git.repository import Repository, find_repository
from greenroom.effects._host import Host
from greenroom.effects._tools.errors import Blocked

OUTPUT_BYTES = 256 * 1024

ENV = {
    "PATH": "/usr/bin:/bin",
    "LC_ALL": "C",
    "GIT_CONFIG_NOSYSTEM": "1",
    # A partial clone fetches what it lacks, by a program that its config may name.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
}
_OPTIONS = ("--no-pager", "--no-optional-locks", "--literal-pathspecs")
SETTINGS = ("core.fsmonitor=", "core.hooksPath=/dev/null", "core.quotePath=false")
_FILTER_OFF = ("clean=", "smudge=", "process=", "required=false")


async def find_git(root: Root, host: Host) -> Path:
    """The host's git. Raises `ToolError` if there is none."""
    program = await host.call_blocking(partial(find_program, "git", root.origin))
    if program is None:
        raise failure("Git is not installed. The host must put it on its PATH.")
    return program


def check_exit(code: int, streams: Streams, *, may_find_nothing: bool) -> None:
    """Raise `ToolError` if git failed. Finding nothing ends it with code 1."""
    if code != 0 and not (code == 1 and may_find_nothing):
        raise failure(f"Git failed with code {code}. {streams.complaint}")


@frozen(kw_only=True)
class GitProgram:
    """Git, ready to read the part of `repository` that is under `root`."""

    root: Path
    repository: Repository
    _program: Path
    _bubblewrap: Bubblewrap | Unavailable
    _host: Host
    _settings: tuple[str, ...] = SETTINGS

    @classmethod
    async def open(cls, root: Root, reach: tuple[Path, ...] | None, host: Host) -> Self:
        """Raises `ToolError` if there is no git, or no repository."""
        program = await find_git(root, host)
        git = cls(
            root=root.path,
            repository=await host.call_blocking(partial(find_repository, root.path, reach)),
            program=program,
            bubblewrap=await host.call_blocking(partial(find_bubblewrap, root.origin)),
            host=host,
        )
        return evolve(git, settings=(*SETTINGS, *await git._without_filters()))

    async def read(self, *words: str, may_find_nothing: bool = False) -> Capture:
        """The start of what git prints. Raises `ToolError` if it fails."""
        repository = self.repository
        places = (f"--git-dir={repository.git_dir}", f"--work-tree={repository.tree}")
        settings = [word for setting in self._settings for word in ("-c", setting)]
        argv = [str(self._program), *_OPTIONS, *places, *settings, *words]
        invocation = Invocation(argv=argv, cwd=self.root, env=ENV)
        streams = Streams(Capture(head=OUTPUT_BYTES, tail=0), Capture(head=COMPLAINT_BYTES, tail=0))
        if isinstance(self._bubblewrap, Bubblewrap):
            readable = (*repository.stores, *prefix_paths(self._program.parent.parent))
            view = View(root=repository.tree, readable=readable)
            code = await self._bubblewrap.run(invocation, view, streams, self._host)
        else:
            code = await run_unconfined(invocation, streams, self._host)
        check_exit(code, streams, may_find_nothing=may_find_nothing)
        return streams.stdout

    async def _without_filters(self) -> list[str]:
        """Git has no switch for all filters, so each is turned off by name."""
        listing = ("config", "-z", "--name-only", "--get-regexp", r"^filter\.")
        keys = await self.read(*listing, may_find_nothing=True)
        filters = {
            key.rpartition(".")[0] for key in os.fsdecode(bytes(keys.head)).split("\0") if key
        }
        # On the command line, a name would end at its "=".
        if keys.overflowed or any("=" in name for name in filters):
            raise Blocked("The repository's config has a filter that cannot be turned off.")
        return [f"{name}.{setting}" for name in sorted(filters) for setting in _FILTER_OFF]
