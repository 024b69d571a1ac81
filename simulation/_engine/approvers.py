"""Approvers who are late, absent or answer twice."""

from greenroom.actors._approvals.requests import ApprovalRequest, Approver, Decision
from greenroom.actors._runtime.core import Core
from greenroom.effects._host import Host
from greenroom.effects._stores.writes import Decide
from greenroom.simulation._engine.witness import Witness
from greenroom.simulation._engine.world import World
from greenroom.simulation._faults.delays import between

_LATE = between(1, 3600)
_THIRTY_DAYS = ("2592000",)


class Approvers:
    """The faults of every decision, whether a callback or the scenario makes it."""

    def __init__(self, world: World, witness: Witness) -> None:
        self._world = world
        self._witness = witness
        self._struck: set[tuple[str, str]] = set()

    async def dawdle(self, approval_id: str) -> None:
        """Hold a decision up, the first time that one is made on this request."""
        if site := self._first_time("late", approval_id):
            run_id = self._witness.approvals[approval_id].run.id
            await self._world.delay("late_approval", site, _LATE, run_id)
            await self._world.delay("missing_approval", site, _THIRTY_DAYS, run_id)

    def answer_again(self, core: Core, first: Decide) -> None:
        """Perhaps send a second decision, which the runtime must refuse."""
        if site := self._first_time("again", first.approval_id):
            approval = self._witness.approvals[first.approval_id]
            verdict = self._world.fault("repeated_approval", site, ("yes", "no"), approval.run.id)
            if verdict:
                second = Decision.approve() if verdict == "yes" else Decision.deny()
                core.services.approvals.decide(approval, second)

    def around(self, approver: Approver, host: Host) -> Approver:
        """The callback, with these faults."""

        async def ask(request: ApprovalRequest) -> bool | Decision:
            await self.dawdle(request.id)
            run = self._world.facts.runs[request.run_id]
            verdict = None
            try:
                verdict = await host.call_either(approver, request)
                return verdict  # type: ignore[no-any-return]
            finally:
                run.met_failure = run.met_failure or not isinstance(verdict, bool | Decision)

        return ask

    def _first_time(self, what: str, approval_id: str) -> str | None:
        approval = self._witness.approvals.get(approval_id)
        if approval is None:
            return None
        site = f"{self._world.facts.runs[approval.run.id].place}/{approval.request.call.id}"
        if (what, site) in self._struck:
            return None
        self._struck.add((what, site))
        return site
