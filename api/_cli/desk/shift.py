"""One shift at the desk: every ticket at once, an approver, and customers who hang up."""

from collections import Counter
from contextlib import suppress

import trio
from attrs import Factory, define

from greenroom import Agent, ApprovalClosed, ApprovalRequest, Run, Runtime, Termination
from greenroom._cli.desk.agents import COMPLAINT
from greenroom._cli.desk.moments import Moment, moment_to_cancel
from greenroom._cli.failures import refusing_bad_values
from greenroom._cli.trees import AgentPath, walk
from greenroom.events import Event

_LONGEST_REVIEW_SECONDS = 1.0


@define
class Tally:
    """What has happened so far. Endings are counted from outcomes, and decisions once stored."""

    running: int = 0
    most_at_once: int = 0
    completed: int = 0
    cancelled: Counter[Moment] = Factory(Counter)
    stopped_early: int = 0
    approved: int = 0
    edited: int = 0
    denied: int = 0

    @property
    def ended(self) -> int:
        """How many runs are over."""
        return self.completed + self.cancelled.total() + self.stopped_early


class Shift:
    """Keeps a `tally`, and the `runs` that it has started."""

    def __init__(self, runtime: Runtime, agent: Agent) -> None:
        self.tally = Tally()
        self.runs: list[Run] = []
        self._runtime = runtime
        self._agent = agent

    async def work(self, tickets: int) -> None:
        """Return when every run has ended. The first that fails raises its error."""
        async with trio.open_nursery() as reviews:
            reviews.start_soon(self._take_requests, reviews)
            async with trio.open_nursery() as customers:
                for ticket in range(1, tickets + 1):
                    customers.start_soon(self._serve, ticket)
            reviews.cancel_scope.cancel()

    async def _serve(self, ticket: int) -> None:
        tally = self.tally
        session = self._runtime.session(self._agent)
        with refusing_bad_values():
            run = await session.start(COMPLAINT, metadata={"ticket": ticket})
        self.runs.append(run)
        tally.running += 1
        tally.most_at_once = max(tally.most_at_once, tally.running)

        if moment := moment_to_cancel(ticket):
            await self._wait_for(moment, run)
        outcome = await (run.cancel() if moment else run.wait())
        tally.running -= 1
        if outcome.error is not None:
            raise outcome.error
        if outcome.termination is Termination.COMPLETED:
            tally.completed += 1
        elif moment and outcome.termination is Termination.USER_ABORT:
            tally.cancelled[moment] += 1
        else:
            tally.stopped_early += 1

    async def _wait_for(self, moment: Moment, run: Run) -> None:
        """Or for the end of the run, since a real model may take another way."""

        async def stop_there(_: Run, path: AgentPath, event: Event) -> None:
            if moment.begins_with(path, event):
                scope.cancel()

        with trio.CancelScope() as scope:
            await walk(self._runtime, run, stop_there)

    async def _take_requests(self, reviews: trio.Nursery) -> None:
        while True:
            reviews.start_soon(self._review, await self._runtime.approvals.next())

    async def _review(self, request: ApprovalRequest) -> None:
        ticket, approvals = request.metadata["ticket"], self._runtime.approvals
        if moment_to_cancel(ticket) is Moment.APPROVAL:
            return
        await trio.sleep(self._runtime.random.uniform(0, _LONGEST_REVIEW_SECONDS))
        with suppress(ApprovalClosed):  # The customer has hung up.
            if ticket % 10 == 3:
                await approvals.deny(request.id, reason="the order is too old")
                self.tally.denied += 1
            elif ticket % 10 in (2, 6):
                halved = request.arguments | {"cents": request.arguments["cents"] // 2}
                await approvals.approve(request.id, arguments=halved)
                self.tally.edited += 1
            else:
                await approvals.approve(request.id)
                self.tally.approved += 1
