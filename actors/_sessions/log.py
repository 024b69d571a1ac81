"""A kernel whose every step is stored before anyone acts on it."""

from greenroom.actors._journal import Ticket
from greenroom.actors._sessions.services import Services
from greenroom.effects._stores.errors import StoreError
from greenroom.effects._stores.records import Lease, Record, SessionKey, StoredSession
from greenroom.effects._stores.writes import Append, Intend
from greenroom.kernel import Event, FaultError, Input, Kernel, Step, ToolCall

_STEPS_PER_CHECKPOINT = 256


class SessionLog:
    """Steps a session's kernel, and gathers the steps into appends."""

    def __init__(self, key: SessionKey, stored: StoredSession, services: Services) -> None:
        """Rebuild the kernel. Raises `StoreError` if the stored session does not replay."""
        self.key = key
        self.kernel = self._replay(stored)
        self.observation_count = stored.observation_count
        self._services = services
        self._lease = Lease(stored.epoch + 1, services.owner)
        self._checkpoint_seq = stored.checkpoint.step_seq if stored.checkpoint else 0
        self._unsaved: list[Record] = []
        self._saving: Ticket | None = None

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
            self.observation_count += len(step.observations)
        return step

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
        if not records and (not checkpoint or self._checkpoint_seq == kernel.step_seq):
            return
        self._unsaved.clear()
        overdue = kernel.step_seq - self._checkpoint_seq >= _STEPS_PER_CHECKPOINT
        checkpoint = checkpoint or overdue or kernel.run_id is None
        if checkpoint:
            self._checkpoint_seq = kernel.step_seq
        append = Append(
            session=self.key,
            lease=self._lease,
            after_seq=kernel.step_seq - len(records),
            records=records,
            message_count=len(kernel.history),
            checkpoint=kernel.checkpoint() if checkpoint else None,
        )
        self._saving = self._services.journal.submit(append)
        await self._saving.wait_landed()
        self._saving = None

    def store_intent(self, call: ToolCall) -> Ticket:
        """Submit the write that must land before `call` starts."""
        intent = Intend(
            session=self.key,
            lease=self._lease,
            after_seq=self.kernel.step_seq - len(self._unsaved),
            call_id=call.id,
            tool=call.name,
            at_ms=self._services.host.now_ms(),
        )
        return self._services.journal.submit(intent)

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
        return kernel

    def _set_aside(self, why: str) -> StoreError:
        return StoreError(
            f"Session {str(self.key)!r} does not replay ({why}), so it is set aside unchanged. "
            "history() still reads it; go on under a new session id."
        )
