"""One life of a runtime: its actors, their supervision tree, and the order in which they stop."""

from contextlib import suppress
from functools import partial

import trio

from greenroom.actors._approvals.desk import ApprovalDesk
from greenroom.actors._approvals.queue import RequestQueue
from greenroom.actors._bells import Bells
from greenroom.actors._budgets.treasury import Treasury
from greenroom.actors._errors import RuntimeClosed
from greenroom.actors._executors.models import ModelExecutor, ModelExecutors
from greenroom.actors._executors.tools import ToolExecutor
from greenroom.actors._journal import Journal
from greenroom.actors._keys import StoredKeys
from greenroom.actors._messages.office import PostOffice
from greenroom.actors._owners import Owners
from greenroom.actors._ownership.heartbeat import keep_leases
from greenroom.actors._ownership.steward import Steward
from greenroom.actors._runs.live import LiveRuns
from greenroom.actors._runtime.options import Options
from greenroom.actors._sessions.casting import Casting
from greenroom.actors._sessions.placement import Placement
from greenroom.actors._sessions.registry import Sessions
from greenroom.actors._sessions.services import Services
from greenroom.effects._failures import contain
from greenroom.effects._harness.backends import Backends
from greenroom.effects._host import Host
from greenroom.effects._stores.errors import StoreError
from greenroom.effects._stores.store import Store
from greenroom.kernel import CancelReason
from greenroom.supervision import Child, Pool, Supervisor, cleanup_scope

CLEANUP_SECONDS = 30.0
"""How long a cancelled caller waits for user code to finish cleaning up."""


class Core:
    """What handles refer to. Call `serve` in a task of its own, and `shut_down` to end it."""

    def __init__(
        self, options: Options, store: Store, host: Host, placement: Placement | None = None
    ) -> None:
        self.options = options
        self.closed = False
        self.ready = trio.Event()
        runs = LiveRuns(options.tracer)
        journal = Journal(store)
        treasury = Treasury(store)
        owner_id = placement.owner_id if placement else None
        model_executor = placement.model_executor if placement else ModelExecutor
        self.services = services = Services(
            host=host,
            store=store,
            owners=Owners(store, journal, host, options.lease, owner_id),
            bells=Bells(),
            alarms=Pool("timeouts"),
            journal=journal,
            models=ModelExecutors(Pool("models"), treasury, model_executor),
            tools=ToolExecutor(Backends(host), StoredKeys(store, journal, host), options.threads),
            approvals=ApprovalDesk(host, journal, options.approve, runs.get),
            runs=runs,
            treasury=treasury,
            post=PostOffice(store, host),
            placement=placement,
            unload_after=options.unload_after if store.durable else None,
            ledger_key=options.ledger_key,
        )
        self.session_pool = Pool("sessions")
        casting = Casting(services, options.roster, options.deps)
        self.sessions = Sessions(services, casting, self.session_pool)
        self.steward = Steward(services, self.sessions)
        self.requests = RequestQueue(store, services.bells, services.approvals)
        beat = partial(keep_leases, services.owners, self.sessions, self.steward.adoption)
        # They stop in reverse, so the journal is there for every other actor's last write.
        self.supervisor = Supervisor(
            "runtime",
            [
                Child("journal", journal.serve, mailbox=journal.mailbox),
                *([Child("heartbeat", beat)] if store.shared else []),
                *([Child("cluster", placement.serve)] if placement else []),
                Child("approvals", services.approvals.serve, mailbox=services.approvals.mailbox),
                Child("tools", services.tools.serve, mailbox=services.tools.mailbox),
                Child("models", services.models.pool),
                Child("backends", services.tools.backends.pool),
                Child("timeouts", services.alarms),
                Child("sessions", self.session_pool),
                Child("steward", self.steward.serve),
            ],
        )
        # Only `shut_down` ends the actors, which it does within a deadline.
        self._scope = trio.CancelScope(shield=True)

    async def serve(self) -> None:
        """Run the actors. However that ends, nobody is left waiting on them."""
        try:
            with self._scope:
                async with trio.open_nursery() as nursery:
                    await nursery.start(self.supervisor.run, name="runtime")
                    self.ready.set()
        except BaseExceptionGroup as group:
            # Each supervisor has wrapped it, and `except KeyboardInterrupt` must still work.
            error = contain(group)
            raise error from error.__cause__
        finally:
            self.closed = self.requests.closed = True
            self.sessions.close()
            for actor in self.sessions:
                actor.give_up(RuntimeClosed())
            self.services.journal.close()
            self.services.treasury.close()
            with cleanup_scope(CLEANUP_SECONDS):
                await self.services.models.aclose()

    async def shut_down(self) -> None:
        """Stop what can be resumed and cancel what cannot, then end the actors."""
        self.sessions.close()
        try:
            await (self._stop_trees() if self.services.store.durable else self._cancel_runs())
            with cleanup_scope(CLEANUP_SECONDS), suppress(StoreError, RuntimeClosed):
                if self.services.owners.is_known and not self.sessions.has_trees:
                    self.services.owners.leave()
                await self.services.journal.wait_settled()
        finally:
            self.abort()

    async def _stop_trees(self) -> None:
        for actor in self.sessions:
            actor.stop()
        with cleanup_scope(self.options.grace):
            await self.sessions.wait_empty()
        # Nothing of a tree may be running when it is given up, since another runtime may take it.
        for actor in self.sessions:
            actor.abandon(CancelReason.HOST_SHUTDOWN)
        with cleanup_scope(CLEANUP_SECONDS):
            await self.sessions.wait_empty()

    async def _cancel_runs(self) -> None:
        for actor in self.sessions:
            for run in list(actor.runs.values()):
                run.cancel(CancelReason.HOST_SHUTDOWN)
        with cleanup_scope(CLEANUP_SECONDS):
            await self.sessions.wait_empty()

    def abort(self) -> None:
        """End the actors now, storing nothing more."""
        self._scope.cancel()
