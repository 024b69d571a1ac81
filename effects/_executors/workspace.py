"""One folder, with all the tools for working in it."""

import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import partial
from pathlib import Path
from typing import Literal, Self, TypeAlias

from greenroom.effects._executors.commands.executor import Commands
from greenroom.effects._executors.commands.requests import checked_argv
from greenroom.effects._executors.files.executor import Files
from greenroom.effects._executors.files.links import Symlinks
from greenroom.effects._executors.files.paths import Root
from greenroom.effects._executors.git.executor import GitReader
from greenroom.effects._executors.options import checked_env
from greenroom.effects._harness.executor import EffectExecutor, Work
from greenroom.effects._harness.rulings import Assessment
from greenroom.effects._options import checked_switch
from greenroom.effects._outputs.output import ToolOutput
from greenroom.effects._requests.confinement import Confinement, Sandbox
from greenroom.effects._requests.request import EffectRequest
from greenroom.effects._seconds import checked_timeout
from greenroom.effects._tool_names import TOOL_NAME
from greenroom.effects._tools.contract import Tool

_Path: TypeAlias = str | os.PathLike[str]


class Workspace(EffectExecutor):
    """In an agent's `tools=`, gives it the file, search, command and git tools for a folder.

    Args:
        root: The folder.
        sandbox: "read_only", "workspace_write", or "full_access", under which commands may read
            and write whatever the host's user may.
        network: Whether commands may use the network: "deny" or "allow".
        allow_commands: The starts of commands that need no approval, as in `["python -m pytest"]`.
        env: Variables for commands, which get none of the host's otherwise. A value under a name
            such as `API_KEY` is redacted from their output.
        readable: More files and folders that commands may read.
        writable_git: Let commands write `.git`, whose hooks and config run on the host later.
        allow_advisory: Where bubblewrap does not work, run commands unconfined, not refuse them.
        symlinks: What the file tools do with links: "follow_reads", "no_follow" or "reject".
        prefix: Goes before each tool's name, so that an agent can have several workspaces.
        timeout: The most seconds that one effect may take.
    """

    def __init__(
        self,
        root: _Path,
        *,
        sandbox: Sandbox = "read_only",
        network: Literal["deny", "allow"] = "deny",
        allow_commands: Iterable[str | Sequence[str]] = (),
        env: Mapping[str, str] | None = None,
        readable: Iterable[_Path] = (),
        writable_git: bool = False,
        allow_advisory: bool = False,
        symlinks: Symlinks = "follow_reads",
        prefix: str = "",
        timeout: float = 120.0,
    ) -> None:
        self.timeout = checked_timeout("timeout", timeout)
        self.confinement = _confinement(sandbox, network)
        _check_prefix(prefix)
        folder, shown = Root(root), _real_paths(readable)
        self._files = partial(Files, confinement=self.confinement, symlinks=symlinks, prefix=prefix)
        self._commands = partial(
            Commands,
            allowed=_allowed_commands(allow_commands),
            env=checked_env({} if env is None else env),
            readable=shown,
            writable_git=checked_switch("writable_git", writable_git),
            allow_advisory=checked_switch("allow_advisory", allow_advisory),
            prefix=prefix,
        )
        self._git = partial(GitReader, prefix=prefix)
        can_redirect_git = writable_git and sandbox == "workspace_write"
        self._settle(folder, (folder.path, *shown) if can_redirect_git else None, None)
        self.kinds = tuple(kind for part in self._parts for kind in part.kinds)
        self.tools = tuple(tool for part in self._parts for tool in part.tools)

    def _settle(self, root: Root, reach: tuple[Path, ...] | None, entry: Path | None) -> None:
        self._root = root
        self._reach = reach
        self._parts = (
            self._files(root),
            self._commands(root, worktree_entry=entry),
            self._git(root, reach=reach),
        )

    def _in_worktree(self, root: Root, entry_name: str) -> Self:
        """The same settings and tools at `root`, which need not exist yet."""
        twin = copy(self)
        # Commands see the repository only if the parent's do, which is if it lies in their folder.
        entry = root.origin / ".git/worktrees" / entry_name
        twin._settle(root, self._reach and (root.path, *self._reach), entry)
        return twin

    def __repr__(self) -> str:
        return f"Workspace({str(self._root.path)!r}, sandbox={self.confinement.sandbox!r})"

    def capability_of(self, tool: Tool) -> str:
        """Running commands is a kind of capability by itself."""
        return f"command:{tool.name}" if tool.name.endswith("run_command") else ""

    def assess(self, request: EffectRequest, confinement: Confinement) -> Assessment:
        """Judge a request by its parsed payload."""
        return self._part_for(request).assess(request, confinement)

    async def perform(self, request: EffectRequest, work: Work) -> ToolOutput | str:
        """Act, within what was granted."""
        return await self._part_for(request).perform(request, work)

    def _part_for(self, request: EffectRequest) -> EffectExecutor:
        return next(part for part in self._parts if part.handles(request))


def _confinement(sandbox: Sandbox, network: Literal["deny", "allow"]) -> Confinement:
    if sandbox is None:
        raise ValueError('sandbox=None: give "read_only", "workspace_write" or "full_access".')
    if network not in ("deny", "allow"):
        raise ValueError(
            f'network={network!r}: give "deny" or "allow". A process cannot be held to a list of'
            " hosts. To let an agent reach some, give it an HttpClient."
        )
    return Confinement.of(sandbox, network)


def _check_prefix(prefix: str) -> None:
    if not isinstance(prefix, str) or not TOOL_NAME.fullmatch(f"{prefix}run_command"):
        raise ValueError(
            f"prefix={prefix!r}: give a few ASCII letters, digits, underscores, dots or hyphens, "
            'as in "docs_".'
        )


def _allowed_commands(commands: Iterable[str | Sequence[str]]) -> tuple[tuple[str, ...], ...]:
    advice = 'allow_commands is a list of commands, as in ["python -m pytest", ["make", "lint"]].'
    if isinstance(commands, str) or not isinstance(commands, Iterable):
        raise TypeError(advice)
    try:
        split = (shlex.split(each) if isinstance(each, str) else each for each in commands)
        return tuple(map(checked_argv, split))
    except ValueError as error:
        raise ValueError(f"{advice} One of them cannot be used: {error}") from None


def _real_paths(paths: Iterable[_Path]) -> tuple[Path, ...]:
    if isinstance(paths, str) or not isinstance(paths, Iterable):
        raise TypeError('readable is a list of paths, as in ["~/.cargo"].')
    expanded = [os.path.expanduser(path) for path in paths]
    if missing := [path for path in expanded if not os.path.exists(path)]:
        raise ValueError(f"readable lists {missing[0]!r}, which does not exist.")
    return tuple(Path(path).resolve() for path in expanded)
