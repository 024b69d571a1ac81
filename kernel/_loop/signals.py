"""Signals wait in a queue, and become notes just before a model call."""

from attrs import evolve

from greenroom.kernel._context import state_turn
from greenroom.kernel._context.state_turn import Note
from greenroom.kernel._context.task import Task, updated
from greenroom.kernel._loop import cut_offs, preemption, rounds
from greenroom.kernel._loop.context import pressure
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._protocol.effects import CallProvider, SetTimer
from greenroom.kernel._signals.protocol import (
    DeliverSignal,
    Disposition,
    SignalDisplaced,
    SignalDisposed,
    SignalExpired,
    SignalsPending,
)
from greenroom.kernel._signals.queue import escalated, has_expired
from greenroom.kernel._signals.signal import Signal, Urgency
from greenroom.kernel._values.text import one_line

_DISPOSITIONS: dict[Urgency, Disposition] = {
    "low": "observe",
    "normal": "queue",
    "high": "interrupt",
    "critical": "interrupt_now",
}
_MOST_NOTES = 64


def deliver(draft: Draft, event: DeliverSignal) -> None:
    """Expire, dedupe, escalate and dispose, in that order."""
    state, signal, policy = draft.state, event.signal, draft.state.config.loop.signals
    _age(draft)
    if has_expired(signal, policy, state.now_ms):
        draft.observe(SignalExpired(signal_id=signal.id))
    elif state.signals.has_had(signal):
        _report(draft, signal, "ignore")
    else:
        _admit(draft, escalated(signal, state.now_ms) if policy.escalate else signal)
    if state.run is None:
        report_pending(draft)
    else:
        _react(draft)


def on_deadline(draft: Draft) -> None:
    """Some signal has become more urgent."""
    draft.state.signal_timer = None
    _age(draft)
    _react(draft)


def are_waiting(draft: Draft) -> bool:
    """Whether there is a signal that a model should still see."""
    _age(draft)
    return bool(draft.state.signals.waiting)


def report_pending(draft: Draft) -> None:
    """Say that signals are left for the next run."""
    if waiting := draft.state.signals.waiting:
        draft.observe(SignalsPending(count=len(waiting)))


def turn_into_notes(draft: Draft) -> None:
    """Take as many signals as one prompt can show. Urgent ones go ahead of older notes."""
    state, run = draft.state, draft.run
    _age(draft)
    # A model can act on no signal while it reports on a round or finishes a cut-off answer.
    if run.round.pace is not None or (run.cut_offs and state.signals.urgency != "critical"):
        return
    if run.cut_offs:
        cut_offs.give_up(draft)
    notes, waiting, urgent = list(state.notes), list(state.signals.waiting), 0
    while waiting and len(notes) < _MOST_NOTES:
        signal = waiting[0]
        note = Note(_line_for(signal), lasting=True)
        if signal.urgency in ("high", "critical"):
            notes.insert(urgent, note)
            urgent += 1
        elif state_turn.notes_that_fit([*notes, note], pressure.budget(state)) > len(notes):
            notes.append(note)
        else:
            break
        if waiting.pop(0).directive:
            state.task = updated(state.task, Task(directives=(one_line(signal.summary, 2000),)))
    state.notes, state.signals = tuple(notes), evolve(state.signals, waiting=tuple(waiting))
    _drop_timer(draft)


def _admit(draft: Draft, signal: Signal) -> None:
    state = draft.state
    if not state.signals.has_room_for(signal, state.config.loop.signals):
        least = state.signals.waiting[-1]
        if signal.rank <= least.rank:
            _report(draft, signal, "dropped")
            return
        state.signals = state.signals.losing([least])
        draft.observe(SignalDisplaced(signal_id=least.id))
    state.signals = state.signals.adding(signal)
    _report(draft, signal, _DISPOSITIONS[signal.urgency] if state.run else "queue")


def _report(draft: Draft, signal: Signal, disposition: Disposition) -> None:
    depth = len(draft.state.signals.waiting)
    draft.observe(SignalDisposed(signal=signal, disposition=disposition, queue_depth=depth))


def _age(draft: Draft) -> None:
    state, policy = draft.state, draft.state.config.loop.signals
    if not state.signals.waiting:
        return
    expired = [each for each in state.signals.waiting if has_expired(each, policy, state.now_ms)]
    for signal in expired:
        draft.observe(SignalExpired(signal_id=signal.id))
    queue = state.signals.losing(expired) if expired else state.signals
    state.signals = queue.escalated(state.now_ms) if policy.escalate else queue


def _react(draft: Draft) -> None:
    state = draft.state
    if draft.run.workflow is not None:
        return  # It has no model to interrupt.
    _drop_timer(draft)
    if draft.run.round.asleep_since_ms is not None:
        if state.signals.urgency not in (None, "low"):
            rounds.wake(draft)
    elif state.signals.urgency == "critical":
        _preempt(draft)
    deadlines = [each.deadline_ms for each in state.signals.waiting if each.deadline_ms is not None]
    if deadlines and state.config.loop.signals.escalate and state.awaits_host:
        state.signal_timer = draft.next_effect_id()
        draft.ask(SetTimer(id=state.signal_timer, at_ms=min(deadlines), purpose="signal"))


def _preempt(draft: Draft) -> None:
    state = draft.state
    asking = [effect for effect in state.pending.values() if isinstance(effect, CallProvider)]
    # A closing call can start nothing, and is the last of its run or its round.
    if any(effect.closing for effect in asking):
        return
    if preemption.request(draft):
        state.signals = state.signals.with_critical_kept()
        # The call is made again, and the limit on turns must bound that too.
        draft.run.turns += len(asking)


def _drop_timer(draft: Draft) -> None:
    state = draft.state
    if state.signal_timer is not None:
        del state.pending[state.signal_timer]
        state.signal_timer = None


def _line_for(signal: Signal) -> str:
    source = f" from {signal.source}" if signal.source else ""
    times = f", {signal.count} times" if signal.count > 1 else ""
    return one_line(f"Signal{source} ({signal.urgency}{times}): {signal.summary}", 2400)
