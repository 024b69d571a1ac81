"""Where children with `remote` isolation run."""

from abc import ABC, abstractmethod

from greenroom.actors._runs.jobs import Job
from greenroom.effects._stores.records import RunRequest
from greenroom.kernel import RunResult, SubAgentCompleted

NO_PLACEMENT = (
    'A sub-agent has isolation="remote", and this runtime has no cluster to place it on. '
    'Give it "worktree", "read_only" or "shared".'
)


class Placement(ABC):
    """Runs children outside the process of their parent."""

    @abstractmethod
    async def run(self, request: RunRequest) -> RunResult:
        """Run a child to its end, or attach to it if it has been placed. Failures are results.

        If this is cancelled, the child must have stopped before it raises.
        """


class PlacedChild(Job):
    """The wait for a child that runs elsewhere."""

    name = "remote child"

    def __init__(self, effect_id: str, request: RunRequest, placement: Placement) -> None:
        self.effect_id = effect_id
        self._request = request
        self._placement = placement

    async def perform(self) -> SubAgentCompleted:
        """Answer with its result."""
        self.started = True
        result = await self._placement.run(self._request)
        return SubAgentCompleted(effect_id=self.effect_id, result=result)
