"""The events and observations of signals."""

from typing import ClassVar, Literal, TypeAlias

from attrs import frozen

from greenroom.kernel._signals.signal import Signal

Disposition: TypeAlias = Literal[
    "ignore", "observe", "queue", "interrupt", "interrupt_now", "dropped"
]


@frozen(kw_only=True)
class DeliverSignal:
    """Give the session a signal."""

    kind: ClassVar[str] = "deliver_signal"
    signal: Signal


@frozen(kw_only=True)
class SignalDisposed:
    """What became of a signal on arrival, and how many then waited."""

    kind: ClassVar[str] = "signal_delivery_disposed"
    signal: Signal
    disposition: Disposition
    queue_depth: int


@frozen(kw_only=True)
class SignalDisplaced:
    """A signal left a full queue, unseen, for a more urgent one."""

    kind: ClassVar[str] = "signal_displaced"
    signal_id: str


@frozen(kw_only=True)
class SignalExpired:
    """A signal grew too old before it was seen."""

    kind: ClassVar[str] = "signal_expired"
    signal_id: str


@frozen(kw_only=True)
class SignalsPending:
    """No run is left to show these signals, so the next one will."""

    kind: ClassVar[str] = "signals_pending"
    count: int


SignalObservation = SignalDisposed | SignalDisplaced | SignalExpired | SignalsPending
