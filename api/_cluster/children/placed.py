"""A remote child on its parent's side.

The host writes under the tree's own lease, so the store cannot tell two hosts apart. A child is
therefore placed again only once its last host has said that it is done. Failing that, the whole
tree stops and is taken up under the next epoch, which shuts the old host out.
"""

from contextvars import copy_context

import trio

from greenroom._cluster.children.hosts import HostLost, Hosts
from greenroom._cluster.children.loans import Loan
from greenroom._cluster.children.terms import Assignment, Departure, Orders
from greenroom.actors._ownership.steward import POLL_SECONDS
from greenroom.actors._runs.jobs import Job, Jobs
from greenroom.actors._runs.live import LiveRun
from greenroom.actors._runtime.core import Core
from greenroom.actors._sessions.actor import SessionActor
from greenroom.actors._sessions.recovery import Recovered
from greenroom.effects._stores.errors import LeaseLost, StoreError
from greenroom.kernel import Command, RunResult


class PlacedChild:
    """A `Driver`. Its `run` does no work, and is there to be cancelled and stopped."""

    def __init__(
        self,
        run: LiveRun,
        session: Recovered,
        briefed: tuple[Command, ...],
        core: Core,
        hosts: Hosts,
    ) -> None:
        assert run.parent is not None
        self._run = run
        self._parent = run.parent
        self._log = session.log
        self._briefed = briefed
        self._core = core
        self._hosts = hosts
        self._actor = _actor_of(run.parent, core)
        self._loan = Loan(run, session)

    async def drive(self) -> RunResult | None:
        """Its result, or None if it was stopped."""
        run = self._run
        await self._log.save()  # Its host reads it from the store.
        while not run.stopping:
            try:
                departure = await self._live_one_life()
                stored = await self._core.services.store.run(run.request.id)
            except BaseException:
                self._actor.start_afresh()  # A restart of the actor would keep the epoch.
                raise
            if stored is not None and stored.result is not None:
                self._loan.settle(stored.result.usage)
                run.finish(stored.result)
                return stored.result
            if departure is not None and departure.failure is not None:
                raise StoreError(departure.failure)  # The tree rests, as for a local child.
            if departure is None or not departure.is_clean:
                self._actor.start_afresh()
            else:
                self._loan.settle(departure.used)
                await self._rest(departure)
        if self._parent.cancel_reason is not None:
            raise LeaseLost(run.request.root)  # Or the parent would end, and its child never.
        return None

    async def _live_one_life(self) -> Departure | None:
        """None if no host has given its word."""
        run = self._run
        allowance = self._loan.extend()
        while not run.stopping:
            for worker in self._hosts.for_child(run.request.session):
                assignment = Assignment(
                    child=run.request,
                    root=run.root.request,
                    lease=self._log.lease,
                    descent=run.descent,
                    briefed=self._briefed,
                    allowance=allowance,
                    cancel=run.cancel_reason,
                )
                try:
                    if departure := await self._hosts.place(worker, assignment, self._orders):
                        return departure
                except HostLost:
                    return None
            await trio.sleep(POLL_SECONDS)
        return None

    def _orders(self) -> Orders:
        run = self._run
        return Orders(cancel=run.cancel_reason, stop=run.stopping, cut_short=run.cut_short_by)

    async def _rest(self, departure: Departure) -> None:
        """Wait as a local child waits for a person, so that the tree can be unloaded."""
        run = self._run
        if run.stopping or run.cancel_reason is not None:
            return
        rest = _Rest(run, departure, self._actor, self._core)
        try:
            async with trio.open_nursery() as nursery:
                run.jobs = Jobs(nursery, copy_context(), run.answers, None)
                run.jobs.add(rest)
                run.jobs.start(rest)
                if self._core.services.unload_after is not None:
                    run.note_lull()
                await run.answers.receive_batch()
        finally:
            run.jobs = None


class _Rest(Job):
    """The wait until a child that has left its host has work again."""

    name = "remote child at rest"
    effect_id = ""

    def __init__(self, run: LiveRun, departure: Departure, actor: SessionActor, core: Core) -> None:
        self.due_ms = departure.due_ms
        self._run = run
        self._departure = departure
        self._actor = actor
        self._services = core.services

    @property
    def is_work(self) -> bool:  # type: ignore[override]
        """A property, since the tree is unloaded in the same tick in which its inbox is read."""
        is_due = self._departure.due_ms <= self._services.host.now_ms()
        return is_due or self._actor.inputs_seen > self._departure.inputs_seen

    async def perform(self) -> None:
        services = self._services
        while not self.is_work:
            seconds = max(0.0, self._departure.due_ms / 1000 - services.host.now()) + 0.001
            with services.bells.listening(self._actor.key) as bell, trio.move_on_after(seconds):
                await bell.wait()
        self._run.nudge()


def _actor_of(run: LiveRun, core: Core) -> SessionActor:
    """The root's, unless the run is below a guest."""
    while (actor := core.sessions.actor_of(run.request.session)) is None:
        assert run.parent is not None
        run = run.parent
    return actor
