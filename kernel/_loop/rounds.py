"""Paced rounds. They are one run, and a sleep between them is a timer, so it outlives a process."""

from attrs import evolve

from greenroom.kernel._conduct.protocol import RoundPaced
from greenroom.kernel._conduct.settings import Rounds
from greenroom.kernel._conduct.state import RoundState
from greenroom.kernel._loop import criteria
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.governance.offers import PACE
from greenroom.kernel._loop.results import close_call
from greenroom.kernel._loop.state import Ending
from greenroom.kernel._protocol.effects import SetTimer
from greenroom.kernel._protocol.observations import BudgetExceeded
from greenroom.kernel._signals.queue import has_expired
from greenroom.kernel._values.budgets import Budget, lowest
from greenroom.kernel._values.endings import Pace, Termination
from greenroom.kernel._values.messages import Message, ResultKind, ToolCall
from greenroom.kernel._values.text import one_line

_USUAL_SLEEP_SECONDS = 60
_LONGEST_SLEEP_SECONDS = 366 * 24 * 3600
_BAD_PACE = 'next must be "continue", "sleep" or "stop", and delay_ms a whole number from 0 up.'
_SIBLING = "The call was not started: pace must be called by itself."


def most_rounds(draft: Draft) -> int | None:
    """How many rounds the run may have."""
    rounds, grant = draft.state.config.loop.rounds, draft.run.grant
    return lowest(rounds.most, grant.rounds if grant else None) if rounds else None


def is_paced(draft: Draft, calls: tuple[ToolCall, ...]) -> bool:
    """Answer a reply that calls `pace`, and say whether it does. Its other calls do not run."""
    rounds = draft.state.config.loop.rounds
    call = next((each for each in calls if each.name == PACE.name), None) if rounds else None
    if rounds is None or call is None:
        return False
    for sibling in calls:
        if sibling is not call:
            close_call(draft, sibling.id, _SIBLING, ResultKind.NOT_STARTED, "superseded")
    arguments = call.arguments
    wish, delay_ms = arguments.get("next"), arguments.get("delay_ms")
    has_good_delay = delay_ms is None or (type(delay_ms) is int and delay_ms >= 0)
    if wish not in ("continue", "sleep", "stop") or not has_good_delay:
        close_call(draft, call.id, _BAD_PACE, ResultKind.FAILED, "input_invalid")
    elif wish == "stop" and (phase := criteria.open_phase(draft)):
        text = f"Not yet: the milestone {phase.name} has not passed."
        close_call(draft, call.id, text, ResultKind.OK)
    elif wish == "stop" and criteria.gate_fires(draft):
        close_call(draft, call.id, "Not yet: check your work first.", ResultKind.OK)
    else:
        pace = Pace(next=wish, reason=one_line(str(arguments.get("reason", "")), 500))
        pace = _within_bounds(draft, rounds, pace, delay_ms)
        draft.run.round = evolve(draft.run.round, pace=pace)
        close_call(draft, call.id, f"Next: {pace.next}. Now report on this round.", ResultKind.OK)
    return True


def end_round(draft: Draft, rounds: Rounds) -> None:
    """The model has given the round's answer, so stop, sleep or begin the next."""
    run, now_ms = draft.run, draft.state.now_ms
    pace = run.round.pace or _within_bounds(draft, rounds, Pace(next=rounds.default), None)
    if pace.next != "continue" and _is_called_for(draft) and not _is_last(draft):
        pace = Pace(next="continue", reason="A signal waits.")
    draft.observe(RoundPaced(round=run.round.number, pace=pace))
    run.round = evolve(run.round, pace=pace)
    if pace.next == "stop":
        is_done = criteria.open_phase(draft) is None
        run.ending = Ending(Termination.COMPLETED if is_done else Termination.MAX_TURNS)
    elif pace.next == "continue":
        _begin_next(draft)
    else:
        run.round = evolve(run.round, asleep_since_ms=now_ms)
        draft.ask(
            SetTimer(id=draft.next_effect_id(), at_ms=now_ms + pace.delay_ms, purpose="sleep")
        )


def wake(draft: Draft) -> None:
    """End the sleep, on time or early."""
    run, pending = draft.run, draft.state.pending
    assert run.round.asleep_since_ms is not None
    run.waited_ms += draft.state.now_ms - run.round.asleep_since_ms
    for effect in list(pending.values()):
        if isinstance(effect, SetTimer) and effect.purpose == "sleep":
            del pending[effect.id]
    _begin_next(draft)


def _begin_next(draft: Draft) -> None:
    run = draft.run
    run.round = RoundState(number=run.round.number + 1, turns_before=run.turns)
    run.last_calls, run.streak, run.retries = (), 0, 0
    text = f"[Round {run.round.number} begins. Go on with the task.]"
    draft.state.held += (Message("user", text, code="round"),)


def _is_called_for(draft: Draft) -> bool:
    state, policy = draft.state, draft.state.config.loop.signals
    news = (signal for signal in state.signals.waiting if signal.urgency != "low")
    return any(not has_expired(signal, policy, state.now_ms) for signal in news)


def _is_last(draft: Draft) -> bool:
    most = most_rounds(draft)
    return most is not None and draft.run.round.number >= most


def _within_bounds(draft: Draft, rounds: Rounds, pace: Pace, delay_ms: int | None) -> Pace:
    if pace.next != "stop" and _is_last(draft):
        draft.observe(BudgetExceeded(budget=Budget.ROUNDS))
        return Pace(next="stop", reason=f"Round {draft.run.round.number} was the last.")
    if pace.next != "sleep":
        return pace
    least, longest = rounds.min_sleep, rounds.max_sleep
    if delay_ms is None:
        delay_ms = round((_USUAL_SLEEP_SECONDS if least is None else least) * 1000)
    longest = _LONGEST_SLEEP_SECONDS if longest is None else longest
    return evolve(pace, delay_ms=round(max((least or 0) * 1000, min(delay_ms, longest * 1000))))
