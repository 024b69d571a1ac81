"""The worktrees of one child: one for each workspace that it or its descendants have."""

import logging

from greenroom.actors._agents import bonds
from greenroom.actors._agents.roles import Role
from greenroom.effects._executors.git.worktrees import Worktree
from greenroom.effects._executors.workspace import Workspace
from greenroom.effects._host import Host
from greenroom.effects._tools.errors import ToolError
from greenroom.kernel import Failure, FailureKind

_logger = logging.getLogger("greenroom.tools")


class Worktrees:
    """They are named after the child's run, so that a later process finds them again.

    `role` is the child's, at work in them.
    """

    def __init__(self, role: Role, run_id: str, host: Host) -> None:
        found = dict.fromkeys(e for e in bonds.executors_in(role) if isinstance(e, Workspace))
        self.are_made = False
        self._host = host
        self._trees = [Worktree(each, f"{run_id}_{n}", host=host) for n, each in enumerate(found)]
        twins = (tree.workspace for tree in self._trees)
        self.role = bonds.moved_to(role, dict(zip(found, twins, strict=True)))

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
        """All that the child has changed, or why that is lost."""
        try:
            return "".join([await tree.patch() for tree in self._trees])
        except ToolError as error:
            _logger.error("The changes of a sub-agent are lost. %s", error)
            return f"There is no patch. {error}"

    async def remove(self) -> None:
        """Leave nothing of them."""
        for tree in self._trees:
            try:
                await tree.remove()
            except ToolError as error:
                _logger.error("%s", error)
