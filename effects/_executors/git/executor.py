"""The executor of git requests."""

from collections.abc import Sequence
from pathlib import Path

import trio

from greenroom.effects._executors.errors import failure, for_the_model
from greenroom.effects._executors.files.paths import Root, tidied_folder
from greenroom.effects._executors.git import readings
from greenroom.effects._executors.git.program import GitProgram
from greenroom.effects._executors.git.requests import Git, Operation
from greenroom.effects._harness.executor import EffectExecutor, Work
from greenroom.effects._outputs.output import ToolOutput
from greenroom.effects._tools.contract import tool
from greenroom.effects._tools.terms import Annotations

GIT_SECONDS = 10


async def git(operation: Operation, staged: bool = False, paths: Sequence[str] = ()) -> Git:
    """Read the workspace's git repository. This changes nothing.

    Args:
        operation: "status" gives the branch and each change, as `git status --short` does.
            "diff" gives the unstaged changes to tracked files as a patch. "changed_files" gives
            only names, new files included. "head" gives the branch and the commit.
        staged: Show only what is staged for the next commit.
        paths: Keep to these files or folders, relative to the workspace. They are not patterns.
    """
    with for_the_model():
        return Git(operation, staged=staged, paths=tuple(map(tidied_folder, paths)))


class GitReader(EffectExecutor):
    """Reads what git knows about the files under `root`.

    Where commands can write `.git`, they can point it at any repository of the host's. Then
    `reach` has the folders in which its history may lie.
    """

    kinds = (Git,)

    def __init__(self, root: Root, *, reach: tuple[Path, ...] | None, prefix: str) -> None:
        self._root = root
        self._reach = reach
        hints = Annotations(title="Read git", read_only=True, idempotent=True, open_world=False)
        self.tools = (tool(git, name=f"{prefix}git", annotations=hints, repeatable=True),)

    async def perform(self, request: Git, work: Work) -> ToolOutput:
        """Ask git."""
        # There is always a path, which keeps git to the workspace if that is only a subfolder.
        names = [self._root.split(path.removesuffix("/") or path) for path in request.paths]
        paths = ["/".join([".", *parts]) for parts in names] or ["."]
        with trio.move_on_after(GIT_SECONDS):
            program = await GitProgram.open(self._root, self._reach, work.host)
            match request.operation:
                case "status":
                    return await readings.status(program, paths, staged=request.staged)
                case "changed_files":
                    return await readings.changed_files(program, paths, staged=request.staged)
                case "diff":
                    return await readings.diff(program, paths, work.outlet, staged=request.staged)
                case "head":
                    return await readings.head(program)
        raise failure(f"Git did not answer within {GIT_SECONDS} seconds. Ask for fewer paths.")
