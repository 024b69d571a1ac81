"""The life of one worktree."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import trio

from greenroom.effects._executors.commands.capture import COMPLAINT_BYTES, Streams
from greenroom.effects._executors.commands.process import Invocation, run_unconfined
from greenroom.effects._executors.errors import failure
from greenroom.effects._executors.git.program import ENV, find_git
from greenroom.effects._executors.git.repository import find_repository
from greenroom.effects._executors.git.worktrees.creating import create
from greenroom.effects._executors.git.worktrees.home import Home
from greenroom.effects._executors.git.worktrees.patches import make_patch
from greenroom.effects._executors.git.worktrees.plumbing import Plumbing
from greenroom.effects._host import Host
from greenroom.supervision import cleanup_scope

if TYPE_CHECKING:
    from greenroom.effects._executors.workspace import Workspace

WORK_SECONDS = 300
REMOVAL_SECONDS = 60


class Worktree:
    """A git worktree of the repository of a workspace, which its `name` finds again.

    `workspace` has the parent's settings and works in the same folder of the worktree, once
    `ensure` has returned. One process at a time may use a name. The methods raise `ToolError`.
    """

    def __init__(self, workspace: "Workspace", name: str, *, host: Host | None = None) -> None:
        self._parent = workspace
        self._host = host or Host()
        self._home = Home.of(workspace._root, name)
        self._busy = trio.Lock()
        self.workspace = workspace._in_worktree(self._home.root, self._home.path.name)

    async def ensure(self) -> None:
        """Make it from the parent's files as they are now, unless it is there already.

        If this fails or is cancelled, `remove` or the next `ensure` clears what it left.
        """
        async with self._busy:
            with _attempt("made"):
                if await self._host.call_blocking(self._home.tree):
                    return
                await self._clear()
                root, reach = self._parent._root, self._parent._reach
                program = await find_git(root, self._host)
                repository = await self._host.call_blocking(
                    partial(find_repository, root.path, reach)
                )
                folder = root.path.relative_to(repository.tree)
                await create(self._home, repository, folder, program, self._host)

    async def patch(self) -> str:
        """Every change since its start, for `git apply` in the parent. With none, it is empty."""
        async with self._busy:
            with _attempt("compared"):
                tree = await self._tree()
                program = await find_git(self._home.root, self._host)
                git = Plumbing(
                    program=program, git_dir=self._home.git_dir, tree=tree, host=self._host
                )
                return await make_patch(git, await self._host.call_blocking(self._home.entry))

    async def keep(self) -> Path:
        """Put its files in a plain folder that outlasts `remove`, and give that folder."""
        async with self._busy:
            with _attempt("kept"):
                tree, kept = await self._tree(), self._home.kept
                # Links take no room, and leave the worktree whole in case of a crash.
                for argv in (
                    ("rm", "-rf", str(kept)),
                    ("mkdir", "-p", "-m", "700", str(kept.parent)),
                    ("cp", "-a", "-l", str(tree), str(kept)),
                    ("rm", "-rf", str(kept / ".git")),
                ):
                    if complaint := await self._complaint_of(*argv):
                        raise failure(f"The worktree could not be kept. {complaint}")
                return kept

    async def remove(self) -> None:
        """Delete whatever there is of it, even in a cancelled task."""
        with _attempt("removed", REMOVAL_SECONDS, shielded=True):
            async with self._busy:
                await self._clear()

    async def _tree(self) -> Path:
        if (tree := await self._host.call_blocking(self._home.tree)) is None:
            raise failure("The worktree is gone, and its changes with it.")
        return tree

    async def _clear(self) -> None:
        """Programs do it, since they can be stopped, and cope with any depth of folders."""
        for path in await self._host.call_blocking(self._home.remains):
            if await self._complaint_of("rm", "-rf", str(path)):
                # A command may have left folders that their owner cannot write.
                await self._complaint_of("chmod", "-R", "u+rwX", str(path))
                if complaint := await self._complaint_of("rm", "-rf", str(path)):
                    raise failure(f"The worktree could not be removed. {complaint}")

    async def _complaint_of(self, *argv: str) -> str | None:
        streams = Streams.keeping(COMPLAINT_BYTES)
        invocation = Invocation(argv=argv, cwd=Path("/"), env=ENV)
        code = await run_unconfined(invocation, streams, self._host)
        return (streams.complaint or f"{argv[0]} ended with code {code}.") if code else None


@contextmanager
def _attempt(done: str, seconds: int = WORK_SECONDS, *, shielded: bool = False) -> Iterator[None]:
    try:
        with cleanup_scope(seconds) if shielded else trio.move_on_after(seconds) as scope:
            yield
    except OSError as error:
        raise failure(
            f"The worktree could not be {done}: {error.strerror}. The host must be able to write"
            " the repository's .git, and XDG_STATE_HOME or else ~/.local/state."
        ) from error
    if scope.cancelled_caught:
        raise failure(f"The worktree could not be {done} within {seconds} seconds.")
