"""What a runtime asks of the cluster that it is part of."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Protocol

from greenroom.actors._agents.roles import Role
from greenroom.actors._executors.models import ModelExecutor
from greenroom.actors._runs.live import LiveRun
from greenroom.effects._stores.records import Tree
from greenroom.kernel import Command, RunResult

if TYPE_CHECKING:
    from greenroom.actors._sessions.recovery import Recovered

NO_PLACEMENT = (
    'A sub-agent has isolation="remote", and this runtime has no cluster to place it on. '
    'Give it "worktree", "read_only" or "shared", or pass open_runtime(cluster=...).'
)


class Driver(Protocol):
    """What takes a child to its ending."""

    async def drive(self) -> RunResult | None:
        """Its result, or None if it was stopped."""


class Placement(ABC):
    """Decides where work runs. The store knows the runtime as `owner_id`."""

    owner_id: str
    is_worker: bool

    @abstractmethod
    def takes(self, tree: Tree, agent: str | None) -> bool:
        """Whether a free tree of `agent` is this runtime's to take now."""

    @abstractmethod
    def check(self, role: Role) -> None:
        """Raise ValueError if a run of `role` could not be placed."""

    @abstractmethod
    def driver_of(self, child: LiveRun, session: "Recovered", briefed: Iterable[Command]) -> Driver:
        """That of a child with `remote` isolation."""

    @abstractmethod
    def model_executor(self) -> ModelExecutor:
        """A new one, for one endpoint."""

    @abstractmethod
    async def serve(self) -> None:
        """Its actor, which outlasts the sessions."""
