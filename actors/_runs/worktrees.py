"""The worktrees of one child: one for each folder in which it or its descendants work."""

import logging
from pathlib import Path

from greenroom.actors._agents import bonds
from greenroom.actors._agents.roles import Role
from greenroom.effects._executors.git.worktrees import Worktree
from greenroom.effects._executors.workspace import Workspace
from greenroom.effects._harness.executor import EffectExecutor
from greenroom.effects._host import Host
from greenroom.effects._tools.errors import ToolError
from greenroom.kernel import Failure, FailureKind

_logger = logging.getLogger("greenroom.tools")


class Worktrees:
    """They are named after the child's run, so that a later process finds them again.

    `role` is the child's, at work in them.
    """

    def __init__(self, role: Role, run_id: str, host: Host) -> None:
        self.are_made = False
        self._host = host
        by_folder: dict[Path, Worktree] = {}
        twins: dict[EffectExecutor, EffectExecutor] = {}
        for each in bonds.executors_in(role):
            if isinstance(each, Workspace) and each not in twins:
                # Those of one folder come to the same files, each with its own settings.
                tree = Worktree(each, run_id, host=host)
                by_folder.setdefault(each._root.path, tree)
                twins[each] = tree.workspace
        self._trees = list(by_folder.values())
        self.role = bonds.moved_to(role, twins)

    async def ensure(self) -> Failure | None:
        """Make them unless they exist, or say why not."""
        try:
            for tree in self._trees:
                await self._host.perform_effect(tree.ensure, kind="worktree")
        except ToolError as error:
            return Failure(FailureKind.ISOLATION, str(error))
        self.are_made = True
        return None

    async def patch(self) -> str:
        """All that the child has changed, or else where its files are kept."""
        try:
            patch = "".join([await tree.patch() for tree in self._trees])
        except ToolError as error:
            return await self._keep(str(error))
        if len(patch.encode()) > (room := self.role.rules.outlet.result_bytes):
            return await self._keep(f"It would be longer than a result may be, {room:,} bytes.")
        return patch

    async def remove(self) -> None:
        """Leave nothing of them."""
        for tree in self._trees:
            try:
                await tree.remove()
            except ToolError as error:
                _logger.error("%s", error)

    async def _keep(self, why: str) -> str:
        sentences = ["There is no patch.", why]
        for tree in self._trees:
            try:
                sentences.append(f"The files are kept in {await tree.keep()}")
            except ToolError as error:
                sentences.append(str(error))
        _logger.error("A sub-agent has ended. %s", " ".join(sentences))
        return "\n".join(sentences)
