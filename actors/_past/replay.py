"""A kernel whose steps are written to a session that no runtime has."""

from greenroom.effects._stores.records import Lease, Record, SessionKey
from greenroom.effects._stores.writes import Append
from greenroom.kernel import Event, Input, Kernel


class Replay:
    """Steps events and performs no effect. `unsaved` are the steps since the last `append`."""

    def __init__(self, key: SessionKey, lease: Lease) -> None:
        self.key = key
        self.kernel = Kernel()
        self.unsaved: list[Record] = []
        self._lease = lease
        self._observation_count = 0

    def step(self, event: Event, *, run_id: str, at_ms: int) -> Record:
        """Apply an event. Raises ValueError if the kernel refuses it."""
        event_id = str(self.kernel.step_seq + 1)
        step = self.kernel.step(
            Input(operation_id=self.key.id, event_id=event_id, event=event, observed_at_ms=at_ms)
        )
        if step.fault is not None:
            raise ValueError(step.fault.message)
        record = Record(
            step_seq=step.step_seq,
            run_id=run_id,
            at_ms=at_ms,
            event=event,
            observations=step.observations,
            first=self._observation_count + 1,
        )
        self._observation_count += len(step.observations)
        self.unsaved.append(record)
        return record

    def append(self, *, final: bool) -> Append:
        """The write for the unsaved steps. Only a `final` one lets the conversation be read."""
        records, self.unsaved = tuple(self.unsaved), []
        return Append(
            session=self.key,
            lease=self._lease,
            after_seq=self.kernel.step_seq - len(records),
            records=records,
            message_count=self.kernel.message_count if final else 0,
            checkpoint=self.kernel.checkpoint() if final else None,
            quiet=True,
        )
