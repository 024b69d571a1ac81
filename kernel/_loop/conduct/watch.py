"""The entropy watch."""

from attrs import evolve

from greenroom.kernel._conduct import entropy
from greenroom.kernel._conduct.protocol import EntropyAlert, EntropySample
from greenroom.kernel._conduct.settings import EntropyWatch
from greenroom.kernel._loop import signals
from greenroom.kernel._loop.context import pressure
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._signals.protocol import DeliverSignal
from greenroom.kernel._signals.signal import Signal
from greenroom.kernel._values.messages import Message
from greenroom.kernel._values.tools import fixed_tokens

_WARNING = "You seem to be going in circles. Step back, and think of another approach."


def sample(draft: Draft, watch: EntropyWatch, results: list[Message], rolled_back: bool) -> None:
    """Score the run as a turn closes, and alert if the watch is armed."""
    state, run, config = draft.state, draft.run, draft.state.config
    health = entropy.TurnHealth(len(results), sum(each.is_error for each in results), rolled_back)
    seen = evolve(run.entropy, turns=(*run.entropy.turns, health)[-entropy.TURNS_SAMPLED :])
    tokens = fixed_tokens(config.instructions, config.tools) + draft.transcript.tokens
    score = entropy.score(
        seen.turns,
        streak=run.streak,
        fuse=config.loop.fuse,
        pressure=(tokens + state.correction) / pressure.budget(state),
    )
    draft.observe(EntropySample(turn=run.turns, score=score))
    last = seen.alerted_at_turn
    has_cooled = last is None or run.turns - last >= watch.cooldown_turns
    if score >= watch.threshold and seen.armed and has_cooled:
        seen = evolve(seen, armed=False, alerted_at_turn=run.turns)
        _alert(draft, watch, score)
    elif score < watch.threshold - watch.hysteresis:
        seen = evolve(seen, armed=True)
    run.entropy = seen


def _alert(draft: Draft, watch: EntropyWatch, score: float) -> None:
    draft.observe(EntropyAlert(turn=draft.run.turns, score=score))
    if watch.notify_model:
        id = f"entropy:{draft.state.step_seq}"
        signal = Signal(id=id, summary=_WARNING, urgency="high", source="entropy")
        signals.deliver(draft, DeliverSignal(signal=signal))
