"""A kernel whose every step is stored before anyone acts on it."""

from collections.abc import Callable, Iterable

from greenroom.actors._journal import Ticket
from greenroom.actors._sessions.bookkeeping import Bookkeeper
from greenroom.actors._sessions.commands import Commands
from greenroom.actors._sessions.services import Services
from greenroom.effects._admission.site import Intent
from greenroom.effects._idempotency.records import BeginKey
from greenroom.effects._ledger.entries import intent_entry, keyed_digest
from greenroom.effects._stores.budgets import Charge
from greenroom.effects._stores.errors import StoreError
from greenroom.effects._stores.records import (
    Lease,
    Letter,
    Record,
    SessionKey,
    StoredSession,
    asked_run_id,
    effect_id_of,
    intent_id,
)
from greenroom.effects._stores.writes import Append, Intend
from greenroom.kernel import (
    CancelReason,
    Command,
    Event,
    FaultError,
    Input,
    Kernel,
    Step,
    ToolSpec,
)

_STEPS_PER_CHECKPOINT = 256


class SessionLog:
    """Steps a session's kernel, and gathers the steps into appends."""

    def __init__(
        self, key: SessionKey, stored: StoredSession, lease: Lease, services: Services
    ) -> None:
        """Rebuild the kernel. Raises `StoreError` if the stored session does not replay."""
        self.key = key
        self.lease = lease
        self.kernel = self._replay(stored)
        self.observation_count = stored.observation_count
        self.last_run_id = ""
        self._services = services
        self._checkpoint_seq = stored.checkpoint.step_seq if stored.checkpoint else 0
        self._unsaved: list[Record] = []
        self._saving: Ticket | None = None
        self._books = Bookkeeper(stored, self.kernel.pending.values())
        self._commands: Commands | None = None

    @property
    def is_saved(self) -> bool:
        """Whether the store has every step."""
        return not self._unsaved and (self._saving is None or self._saving.landed)

    def step(self, run_id: str, event: Event) -> Step:
        """Apply an event. A fault, such as a second answer to one effect, leaves no record."""
        at_ms = self._services.host.now_ms()
        step = self.kernel.step(self._input(self.kernel, event, at_ms))
        if step.fault is None:
            record = Record(
                step_seq=step.step_seq,
                run_id=run_id,
                at_ms=at_ms,
                event=event,
                observations=step.observations,
                first=self.observation_count + 1,
            )
            self._unsaved.append(record)
            self.last_run_id = run_id
            self._books.note(record, step.effects, self.kernel)
            self.observation_count += len(step.observations)
        return step

    def offer_letters(self, letters: Iterable[Letter]) -> None:
        """Keep the commands among a root's letters, for `take_commands`."""
        for letter in letters:
            if isinstance(letter.event, Command):
                self._commands = self._commands or Commands()
                self._commands.offer(letter.key, letter.event)

    @property
    def has_commands(self) -> bool:
        """Whether any is yet to be taken."""
        return self._commands is not None and bool(self._commands.waiting)

    def take_commands(self) -> list[Command]:
        """The commands that have come. The caller must step them before it saves."""
        return self._commands.take() if self._commands else []

    def follow(self, ticket: Ticket) -> None:
        """Append nothing until this write has landed."""
        self._saving = ticket

    async def save(self, *, checkpoint: bool = False) -> None:
        """Store the steps so far. If this is cancelled the write goes on, and the next call waits.

        A checkpoint is added when no run is in progress, now and then, and on request.
        """
        if self._saving is not None:
            await self._saving.wait_landed()
            self._saving = None
        kernel, records = self.kernel, tuple(self._unsaved)
        step_seq = kernel.step_seq
        tail = step_seq - self._checkpoint_seq
        if not records and not (checkpoint and tail):
            return
        self._unsaved.clear()
        # A workflow's checkpoint grows with its graph, so it is written that much less often.
        overdue = tail >= _STEPS_PER_CHECKPOINT and tail >= kernel.workflow_size
        checkpoint = checkpoint or overdue or kernel.run_id is None
        if checkpoint:
            self._checkpoint_seq = step_seq
        books = self._books
        append = Append(
            session=self.key,
            lease=self.lease,
            after_seq=step_seq - len(records),
            records=records,
            message_count=kernel.message_count,
            checkpoint=kernel.checkpoint() if checkpoint else None,
            entries=books.entries,
            key_ends=books.key_ends,
            doubts=books.doubts,
            charge=self._take_charge() if records else None,
            letters=self._commands.take_keys() if self._commands else (),
        )
        then = self._announcement(append) if books.has_news or append.charge else None
        books.clear()
        ticket = self._services.journal.submit(append, then)
        if not ticket.landed:
            self._saving = ticket
            await ticket.wait()
            self._saving = None

    def _take_charge(self) -> Charge | None:
        """Only for an append that has steps, since a repeat of any other would count again."""
        run = self._services.runs.get(self.last_run_id)
        tab = self._services.treasury.tab_of(run) if run else None
        return tab.take_charge() if tab else None

    def _announcement(self, append: Append) -> Callable[[Exception | None], None]:
        """What tells those who wait here of all that an append means for them."""
        has_news, asks, charge = self._books.has_news, self._books.asks, append.charge
        # Held until the verdict, since an account that nobody holds is forgotten.
        account = self._services.treasury.account(charge.budget) if charge else None
        bells, runs, root = self._services.bells, self._services.runs, self.lease.root

        def announce(refusal: Exception | None) -> None:
            if has_news:
                bells.announce(root, approval=asks)
            if account and charge:
                account.note_stored(charge.spending)
            for doubt in append.doubts if refusal is None else ():
                # The store has left it a cancel, of which only a store that is polled would tell.
                if asked := runs.get(asked_run_id(doubt.id)):
                    asked.cancel(CancelReason.USER)

        return announce

    def store_intent(self, call_id: str, spec: ToolSpec, intent: Intent) -> Ticket:
        """Submit the write that must land before a call of the present run starts."""
        services, run_id = self._services, self.kernel.run_id
        assert run_id is not None
        at_ms = services.host.now_ms()
        entry = intent_entry(
            spec,
            effect_id_of(run_id, call_id),
            at_ms,
            effect_kind=intent.effect_kind,
            digest=keyed_digest(services.ledger_key, intent.input_json),
        )
        if intent.claim is not None:
            self._books.claimants += (call_id,)
        write = Intend(
            session=self.key,
            lease=self.lease,
            after_seq=self.kernel.step_seq - len(self._unsaved),
            intent_id=intent_id(call_id, of_effect=intent.effect_kind is not None),
            entry=entry,
            claim=BeginKey(claim=intent.claim, at_ms=at_ms) if intent.claim else None,
        )
        return services.journal.submit(write)

    def _input(self, kernel: Kernel, event: Event, at_ms: int) -> Input:
        event_id = str(kernel.step_seq + 1)
        return Input(operation_id=self.key.id, event_id=event_id, event=event, observed_at_ms=at_ms)

    def _replay(self, stored: StoredSession) -> Kernel:
        try:
            kernel = (
                Kernel.restore(stored.checkpoint, stored.messages)
                if stored.checkpoint
                else Kernel()
            )
        except FaultError as error:
            raise self._set_aside(error.fault.message) from None
        for record in stored.tail:
            step = kernel.step(self._input(kernel, record.event, record.at_ms))
            if step.fault is not None:
                raise self._set_aside(f"step {record.step_seq}: {step.fault.message}")
            if step.step_seq != record.step_seq:
                raise self._set_aside(f"step {step.step_seq} is missing")
            # Under other rules, a stored result could go to another call than the one that it ends.
            if step.observations != record.observations:
                raise self._set_aside(f"step {record.step_seq} leads elsewhere than it did")
        return kernel

    def _set_aside(self, why: str) -> StoreError:
        return StoreError(
            f"Session {str(self.key)!r} does not replay ({why}), so it is set aside unchanged. "
            "history() still reads it; go on under a new session id."
        )
