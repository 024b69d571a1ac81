"""The actor of a root session: one task, which owns a tree and works through its runs in order."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import trio

from greenroom.actors._errors import Unloaded
from greenroom.actors._journal import Ticket
from greenroom.actors._runs.live import LiveRun
from greenroom.actors._sessions import dormancy
from greenroom.actors._sessions.casting import Booking, Casting, Part
from greenroom.actors._sessions.children import attach_children
from greenroom.actors._sessions.driver import RunDriver
from greenroom.actors._sessions.recovery import Recovered, recover
from greenroom.actors._sessions.services import Services
from greenroom.effects._groups import first_leaf
from greenroom.effects._stores.errors import LeaseLost, StoreError
from greenroom.effects._stores.records import Inbox, RunRequest
from greenroom.effects._stores.writes import Submit, Withdraw
from greenroom.kernel import ApprovalResult, CancelReason, RunResult, Termination

_logger = logging.getLogger("greenroom")


class SessionActor:
    """Lives, and holds the lease, only while its tree has work. So an idle session has no task.

    The whole tree restarts from the journal if any session in it crashes.
    """

    def __init__(
        self,
        session: Recovered,
        services: Services,
        casting: Casting,
        on_exit: Callable[["SessionActor", Exception | None], None],
    ) -> None:
        self.key = session.log.key
        self.lease = session.log.lease
        self.log = session.log
        self.runs: dict[str, LiveRun] = {}
        self.inputs_seen = session.inbox.tree.inputs
        self.stranger: RunRequest | None = None
        """A queued run whose agent is unknown here, at which the actor must give the tree up."""
        self.is_leaving = False
        self.due_ms = 0
        """When the tree will next need an owner, once this one has left."""
        self._recovered: Recovered | None = session
        self._services = services
        self._casting = casting
        self._on_exit = on_exit
        self._acquired: Ticket | None = None
        self._endings = 0
        self._lull: trio.CancelScope | None = None

    def acquire(self) -> None:
        """Ask for the lease. Whatever is submitted after this lands only if it was given."""
        self._acquired = self._services.owners.acquire(self.lease)

    def submit(self, request: RunRequest, part: Part) -> LiveRun:
        """Queue a new run and store it. Both happen even if its caller is cancelled."""
        run = self._enqueue(request, part)

        def drop_if_refused(refusal: Exception | None) -> None:
            if refusal is not None:
                self._drop(run)
                run.give_up(refusal)

        run.stored = self._services.journal.submit(
            Submit(request, self.lease), then=drop_if_refused
        )
        return run

    def take(self, inbox: Inbox, bookings: list[Booking], stranger: RunRequest | None) -> None:
        """Act on a tree's inbox. What it has acted on before has no further effect."""
        self.inputs_seen, self.stranger = inbox.tree.inputs, stranger
        for booking in bookings:
            if booking.request.id not in self.runs:
                new = self._enqueue(booking.request, booking.part, stuck=booking.stuck)
                if self._recovered and self._recovered.log.kernel.run_id == new.request.id:
                    attach_children(new, self._recovered, self._services)
        live = self._services.runs
        for run_id, reason in self._casting.cancels_in(inbox).items():
            if run := live.get(run_id):
                run.cancel(reason)
        for letter in inbox.letters:
            if isinstance(letter.event, ApprovalResult) and (run := live.get(letter.run_id)):
                run.deliver(letter.event)
        self.log.offer_letters(inbox.letters)
        if self.log.has_commands and self.runs:
            next(iter(self.runs.values())).nudge()
        self._services.bells.ring(self.key)

    async def read_inbox(self) -> None:
        """Take in what others have sent."""
        while True:
            endings = self._endings
            inbox = await self._services.store.inbox(self.key)
            # A run that ended during the read would be taken for a new one.
            if endings == self._endings:
                break
        if self.is_leaving:
            self._cut_short_the_cancelled(inbox)
        elif inbox.tree.inputs >= self.inputs_seen:
            try:
                self.take(inbox, *self._casting.book(inbox, None))
            except ValueError as error:
                _logger.warning("Session %r has a run that cannot begin: %s", str(self.key), error)

    def stop(self) -> None:
        """Start nothing more, let started tools finish, and leave the runs to be resumed."""
        if not self.is_leaving:
            if self.only_waits():
                self.due_ms = dormancy.next_due_ms(self.runs.values())
            self.is_leaving = True
            for run in list(self.runs.values()):
                run.stop()

    def start_afresh(self) -> None:
        """Stop, to go on under the next epoch. No grace bounds that, so timeouts still do."""
        if not self.is_leaving:
            self.stop()
            for run in self.runs.values():
                self._set_alarm(run, run.cut_short)

    def abandon(self, reason: str) -> None:
        """Stop, and cancel the tools that have started. Whoever goes on finds them in doubt."""
        self.stop()
        for run in list(self.runs.values()):
            run.cut_short(reason)

    def lose_lease(self) -> None:
        """Stop at once, since another runtime has taken the tree or may now do so."""
        if not self.is_leaving and self._acquired is not None and self._acquired.landed:
            _logger.warning("%s", LeaseLost(self.key))
        self.abandon(CancelReason.LEASE_LOST)

    def only_waits(self) -> bool:
        """Whether its tree waits for people or timers, and for nothing else."""
        run = next(iter(self.runs.values()), None)
        return run is not None and dormancy.only_waits(run, self._services.tools.backends)

    @trio.lowlevel.enable_ki_protection
    async def serve(self) -> None:
        """Return when no run is left, or when the tree has been stopped and is resumable."""
        cause: Exception | None = None
        try:
            await self._serve()
        except* LeaseLost:
            self.lose_lease()
        except* StoreError as trouble:
            error = first_leaf(trouble)
            assert isinstance(error, StoreError)
            cause = error
        self.give_up(cause or Unloaded())

    def give_up(self, error: Exception) -> None:
        """Tell whoever waits for the runs that are left why they will not end here."""
        runs, self.runs, self.is_leaving = self.runs, {}, True
        if self._lull is not None:
            self._lull.cancel()
        self._on_exit(self, error if runs or self.stranger else None)
        for run in runs.values():
            run.give_up(error)

    async def _serve(self) -> None:
        # Taken out, so that a restart finds none and goes back to the store.
        session, self._recovered = self._recovered, None
        assert self._acquired is not None
        await self._acquired.wait_landed()
        session = session or await self._reload()
        if session.log.kernel.run_id is not None:
            await self.read_inbox()  # Only now that the tree is live, so that no input is missed.
        while self.runs:
            run = next(iter(self.runs.values()))
            run.on_cancel, run.on_lull = None, self._note_lull
            if run.stored is not None:
                with suppress(StoreError):  # A refusal has already ended the run.
                    await run.stored.wait_landed()
            if run.request.wakes:
                await self.read_inbox()  # Signals that came after it was queued count on it too.
            if not run.ending.done:
                if await RunDriver(run, session, self._services).drive() is None:
                    return
                session = Recovered(session.log, session.inbox)
            self._drop(run)

    async def _reload(self) -> Recovered:
        services = self._services
        await services.journal.wait_settled()
        session = await recover(self.key, services, self.lease)
        self.log = session.log
        self.log.offer_letters(session.inbox.letters)
        # Only the first run can have stored its ending just before the crash.
        first = next(iter(self.runs.values()), None)
        stored = first and await services.store.run(first.request.id)
        if first and stored and stored.result:
            first.finish(stored.result)
        return session

    def _enqueue(self, request: RunRequest, part: Part, *, stuck: bool = False) -> LiveRun:
        run = LiveRun(request, part.role, part.caller, self._services.runs)
        if not part.role.is_stand_in:
            self._casting.remember(request, part)
        if self.runs or stuck:
            run.on_cancel = self._withdraw
        self._set_alarm(run, run.cancel)
        self.runs[request.id] = run
        return run

    def _set_alarm(self, run: LiveRun, end: Callable[[CancelReason], None]) -> None:
        services, request = self._services, run.request
        if request.deadline is not None:
            run.alarm = trio.CancelScope()
            seconds = max(0.0, request.deadline - services.host.now())
            services.alarms.start_soon(request.id, partial(_end_after, seconds, end, run.alarm))

    def _cut_short_the_cancelled(self, inbox: Inbox) -> None:
        """A cancel does not wait out the grace. Whoever goes on stores the ending."""
        for run_id, reason in self._casting.cancels_in(inbox).items():
            if (run := self._services.runs.get(run_id)) and run.stopping:
                run.cut_short(reason)

    def _drop(self, run: LiveRun) -> None:
        """Let go of a run that has ended, or was never stored."""
        self.runs.pop(run.request.id, None)
        self._endings += 1
        self._casting.forget(self.key, run.request.id)

    def _withdraw(self, run: LiveRun, reason: CancelReason) -> None:
        """End a run that waits behind another. Its message never enters the conversation."""
        services = self._services
        result = RunResult(termination=Termination.USER_ABORT, cancel_reason=reason)

        def end(refusal: Exception | None) -> None:
            self._drop(run)
            if refusal is None:
                run.finish(result)
                services.bells.announce(self.key, approval=False)
            else:
                run.give_up(refusal)

        at_ms = services.host.now_ms()
        write = Withdraw(run=run.request, lease=self.lease, result=result, at_ms=at_ms)
        run.stored = services.journal.submit(write, then=end)

    def _note_lull(self) -> None:
        """Some session of the tree has nothing to do. If none has, it may soon be unloaded."""
        if self._lull is None and not self.is_leaving and self.only_waits():
            self._lull = trio.CancelScope()
            self._services.alarms.start_soon(
                f"unload {self.key}", partial(self._unload, self._lull)
            )

    async def _unload(self, lull: trio.CancelScope) -> None:
        with lull, suppress(StoreError):
            await trio.sleep(self._services.unload_after or 0)
            await self.read_inbox()  # An input that it has not seen would wake it at once.
        self._lull = None
        if self.only_waits():
            self.stop()


async def _end_after(
    seconds: float, end: Callable[[CancelReason], None], alarm: trio.CancelScope
) -> None:
    with alarm:
        await trio.sleep(seconds)
        end(CancelReason.DEADLINE)
