"""A remote child on its host."""

from contextlib import suppress

import trio
from attrs import evolve

from greenroom._cluster.children.terms import Assignment, Departure, Orders
from greenroom.actors._agents.roles import Role
from greenroom.actors._errors import Unloaded
from greenroom.actors._runs.live import LiveRun, LiveRuns
from greenroom.actors._runtime.core import Core
from greenroom.actors._sessions.actor import SessionActor
from greenroom.actors._sessions.children import attach_children
from greenroom.actors._sessions.driver import RunDriver
from greenroom.actors._sessions.recovery import Recovered, recover
from greenroom.effects._stores.errors import StoreError, StoreUnavailable
from greenroom.effects._stores.records import Lease, RunRequest
from greenroom.kernel import CancelReason, Command, Usage

# An erased tree rings no bell.
_LONGEST_SILENCE_SECONDS = 5.0


class Guest(SessionActor):
    """The actor of a part of a tree. It borrows the tree's lease, and stops when that is lost."""

    def __init__(
        self, core: Core, assignment: Assignment, session: Recovered, parent: Role, role: Role
    ) -> None:
        super().__init__(session, core.services, core.sessions.casting, self._depart)
        self._is_clean = True
        self._failure: str | None = None
        self._core = core
        self._briefed = assignment.briefed
        self._departed = trio.Event()
        caller = self._casting.neutral_part(role).caller
        # It stands for every ancestor, with the root's deadline and budget and the parent's role.
        above = evolve(assignment.root, limits=assignment.allowance)
        self._above = LiveRun(above, parent, caller, LiveRuns(None))
        self._above.on_lull = self._note_lull
        request = evolve(assignment.child, traceparent=assignment.root.traceparent)
        self.run = self.runs[request.id] = LiveRun(request, role, caller, core.services.runs)
        self.run.parent = self._above  # Only now, so that its trace begins here.
        self.run.descent = assignment.descent
        attach_children(self.run, session, core.services)
        self.obey(Orders(cancel=assignment.cancel))

    def acquire(self) -> None:
        """The lease is its tree's owner's to take and to give up."""

    def obey(self, orders: Orders) -> None:
        """Do to the child what was done on its parent's side."""
        if orders.cancel is not None and self.run.stopping:
            self.run.cut_short(orders.cancel)  # Its next host stores the ending.
        elif orders.cancel is not None:
            self.run.cancel(orders.cancel)
        if orders.cut_short is not None:
            self.abandon(orders.cut_short)
        elif orders.stop:
            self.stop()

    def start_afresh(self) -> None:
        """Its departure passes that on to its tree's owner."""
        self._is_clean = False
        self.stop()

    def lose_lease(self) -> None:
        """Stop at once."""
        self._is_clean = False
        self.abandon(CancelReason.LEASE_LOST)

    async def read_inbox(self) -> None:
        """Take in the decisions and cancels that have come to its tree."""
        inbox = await self._services.store.inbox(self.lease.root)
        if (inbox.tree.epoch, inbox.tree.owner) != (self.lease.epoch, self.lease.owner):
            self.lose_lease()
        elif self.is_leaving:
            self._cut_short_the_cancelled(inbox)
        elif inbox.tree.inputs >= self.inputs_seen:
            letters = tuple(each for each in inbox.letters if not isinstance(each.event, Command))
            self.take(evolve(inbox, letters=letters), [], None)

    async def departure(self) -> Departure:
        """Wait until it has left."""
        await self._departed.wait()
        return Departure(
            used=self._above.meter.used,
            due_ms=self.due_ms,
            inputs_seen=self.inputs_seen,
            is_clean=self._is_clean,
            failure=self._failure,
        )

    async def _serve(self) -> None:
        session, self._recovered = self._recovered, None
        if session is None:  # Only its tree's owner can restart it.
            raise StoreError(f"Session {str(self.key)!r} crashed on {self._services.owners.id}.")
        await self.read_inbox()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._follow_tree)
            if await RunDriver(self.run, session, self._services, self._briefed).drive():
                self.runs.clear()
            nursery.cancel_scope.cancel()

    async def _follow_tree(self) -> None:
        while True:
            with self._services.bells.listening(self.lease.root) as changed:
                with suppress(StoreUnavailable):
                    await self.read_inbox()
                with trio.move_on_after(_LONGEST_SILENCE_SECONDS):
                    await changed.wait()

    def _depart(self, _: SessionActor, cause: Exception | None) -> None:
        self._is_clean &= isinstance(cause, Unloaded | None)
        if not isinstance(cause, Unloaded | StoreUnavailable | None):
            self._failure = str(cause)
        self._core.sessions.drop(self)
        self._departed.set()


async def host(core: Core, assignment: Assignment) -> Departure | None:
    """On a worker: run a child until it ends or stops. None is a refusal, with nothing begun."""
    sessions, child, lease = core.sessions, assignment.child, assignment.lease
    if (roles := _roles_of(core, assignment)) is None:
        return None
    if isinstance(earlier := sessions.actor_of(child.session), Guest):
        if earlier.lease.epoch < lease.epoch:
            earlier.lose_lease()
        return None
    session = await recover(child.session, core.services, lease)
    if not session.runs:
        return Departure(used=Usage(), due_ms=0, inputs_seen=0, is_clean=False)
    if sessions.closed or sessions.actor_of(child.session):
        return None
    guest = Guest(core, assignment, session, *roles)
    sessions.launch(guest)
    return await guest.departure()


async def steer(core: Core, child: RunRequest, lease: Lease, orders: Orders) -> None:
    """On a worker: pass orders to a child, if it is here."""
    guest = core.sessions.actor_of(child.session)
    if isinstance(guest, Guest) and guest.lease == lease:
        guest.obey(orders)


def _roles_of(core: Core, assignment: Assignment) -> tuple[Role, Role] | None:
    """Those of the parent and of the child, bound by all that binds their ancestors."""
    parent = role = core.options.roster.resumable(assignment.root)
    if parent is None or role is None:
        return None
    for descent in assignment.descent:
        parent = role.speaking(descent.speaker)
        role = descent.role_below(parent)
    # Only the tree's owner may conclude that the agent is gone.
    is_missing = role.is_stand_in and assignment.lease.owner != core.services.owners.id
    return None if is_missing else (parent, role)
