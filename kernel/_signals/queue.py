"""The signals that a model has yet to be shown."""

from collections.abc import Collection

from attrs import evolve, frozen

from greenroom.kernel._signals.signal import URGENCIES, Signal, SignalPolicy
from greenroom.kernel._values.budgets import lowest

_KEYS_REMEMBERED = 256


@frozen(kw_only=True)
class SignalQueue:
    """`waiting` is in order of urgency, then of arrival. `keys` are the latest dedupe keys."""

    waiting: tuple[Signal, ...] = ()
    keys: tuple[str, ...] = ()

    def has_room_for(self, signal: Signal, policy: SignalPolicy) -> bool:
        """Whether it can be added without another's leaving."""
        return len(self.waiting) < policy.queue_max or self._twin_of(signal) is not None

    def adding(self, signal: Signal) -> "SignalQueue":
        """With a signal added, or merged into the one with its coalesce key."""
        if (twin := self._twin_of(signal)) is None:
            waiting = [*self.waiting, signal]
        else:
            waiting = [_merged(each, signal) if each is twin else each for each in self.waiting]
        keys = self.keys if signal.dedupe_key is None else (*self.keys, signal.dedupe_key)
        return SignalQueue(waiting=_in_order(waiting), keys=keys[-_KEYS_REMEMBERED:])

    def losing(self, lost: Collection[Signal]) -> "SignalQueue":
        """Without signals that nobody saw, which may therefore be sent again."""
        freed = {signal.dedupe_key for signal in lost}
        return SignalQueue(
            waiting=tuple(each for each in self.waiting if each not in lost),
            keys=tuple(key for key in self.keys if key not in freed),
        )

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
    )


def _in_order(signals: list[Signal]) -> tuple[Signal, ...]:
    return tuple(sorted(signals, key=lambda signal: -signal.rank))
