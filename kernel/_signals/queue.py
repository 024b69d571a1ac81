"""The signals that a model has yet to be shown."""

from collections.abc import Iterable

from attrs import evolve, frozen

from greenroom.kernel._signals.signal import URGENCIES, Signal, SignalPolicy, Urgency
from greenroom.kernel._values.budgets import lowest

_KEYS_REMEMBERED = 256


@frozen(kw_only=True)
class SignalQueue:
    """`waiting` is in order of urgency, then of age.

    `keys` are the latest dedupe keys, each with the id of the signal that it came in or joined.
    """

    waiting: tuple[Signal, ...] = ()
    keys: tuple[tuple[str, str], ...] = ()

    @property
    def urgency(self) -> Urgency | None:
        """That of the most urgent signal, if any waits."""
        return self.waiting[0].urgency if self.waiting else None

    def has_had(self, signal: Signal) -> bool:
        """Whether its dedupe key is among the latest."""
        return any(key == signal.dedupe_key for key, _ in self.keys)

    def has_room_for(self, signal: Signal, policy: SignalPolicy) -> bool:
        """Whether it can be added without another's leaving."""
        return len(self.waiting) < policy.queue_max or self._twin_of(signal) is not None

    def adding(self, signal: Signal) -> "SignalQueue":
        """With a signal added, or merged into the one with its coalesce key."""
        if (twin := self._twin_of(signal)) is None:
            # Its payload was for watchers, who have had it, and would swell every checkpoint.
            waiting = [*self.waiting, evolve(signal, payload_json="{}")]
        else:
            waiting = [_merged(each, signal) if each is twin else each for each in self.waiting]
        keys = self.keys
        if signal.dedupe_key is not None:
            keys = (*keys, (signal.dedupe_key, (twin or signal).id))[-_KEYS_REMEMBERED:]
        return SignalQueue(waiting=_in_order(waiting), keys=keys)

    def losing(self, lost: Iterable[Signal]) -> "SignalQueue":
        """Without signals that nobody saw, which may therefore be sent again."""
        gone = set(lost)
        ids = {signal.id for signal in gone}
        return SignalQueue(
            waiting=tuple(each for each in self.waiting if each not in gone),
            keys=tuple((key, id) for key, id in self.keys if id not in ids),
        )

    def with_critical_kept(self) -> "SignalQueue":
        """In which no critical signal expires: a model must learn why its work was stopped."""
        kept = [evolve(s, timestamp_ms=0) if s.urgency == "critical" else s for s in self.waiting]
        return evolve(self, waiting=tuple(kept))

    def escalated(self, now_ms: int) -> "SignalQueue":
        """With each signal whose deadline has come one step more urgent."""
        return evolve(self, waiting=_in_order([escalated(each, now_ms) for each in self.waiting]))

    def _twin_of(self, signal: Signal) -> Signal | None:
        if signal.coalesce_key is None:
            return None
        return next((s for s in self.waiting if s.coalesce_key == signal.coalesce_key), None)


def has_expired(signal: Signal, policy: SignalPolicy, now_ms: int) -> bool:
    """Whether it is too old to be worth showing. One without a timestamp never is."""
    ttl_ms = signal.ttl_ms or (policy.ttl and policy.ttl * 1000)
    if not ttl_ms or not signal.timestamp_ms:
        return False
    return now_ms >= signal.timestamp_ms + ttl_ms


def escalated(signal: Signal, now_ms: int) -> Signal:
    """The signal, one step more urgent if its deadline has come. That uses the deadline up."""
    if signal.deadline_ms is None or now_ms < signal.deadline_ms:
        return signal
    urgency = URGENCIES[min(signal.rank + 1, len(URGENCIES) - 1)]
    return evolve(signal, urgency=urgency, deadline_ms=None)


def _merged(first: Signal, later: Signal) -> Signal:
    return evolve(
        first,
        count=first.count + later.count,
        urgency=URGENCIES[max(first.rank, later.rank)],
        deadline_ms=lowest(first.deadline_ms, later.deadline_ms),
        directive=first.directive or later.directive,
    )


def _in_order(signals: list[Signal]) -> tuple[Signal, ...]:
    return tuple(sorted(signals, key=lambda signal: (-signal.rank, signal.timestamp_ms)))
