"""Taking steps back out of the prompt. History keeps them, and so does the world."""

from attrs import evolve

from greenroom.kernel._conduct.protocol import RolledBack
from greenroom.kernel._context.task import Task, updated
from greenroom.kernel._loop.context import pressure
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._values.messages import Message, ResultKind
from greenroom.kernel._values.text import one_line

USER_INTERRUPT = "user_interrupt"

# A turn that is rolled back is not counted, so nothing else would bound them.
_MOST_IN_A_ROW = 3
_NEVER_STARTED = (ResultKind.DENIED, ResultKind.NOT_STARTED)
_MALFORMED = ("tool_unknown", "input_invalid")


def of_turn(draft: Draft, results: list[Message]) -> bool:
    """Roll back the turn that has just closed if a person interrupted it, and say whether so."""
    state, run = draft.state, draft.run
    cause = _first_interrupted(results)
    run.rollbacks = 0 if cause is None or run.rollbacks >= _MOST_IN_A_ROW else run.rollbacks + 1
    if cause is None or not run.rollbacks:
        return False
    if run.task_before_turn is not None:
        directives = state.task.directives if state.task else None
        state.task = updated(evolve(run.task_before_turn, directives=directives), Task())
    reason = f"The user interrupted your last step: {one_line(cause.text, 500)}"
    to(draft, draft.transcript.count - len(results) - 1, reason)
    return True


def to(draft: Draft, position: int, reason: str) -> None:
    """Drop the model's messages from `position` on, and tell it which of those calls did run."""
    old = draft.transcript
    kept, ran = [], []
    for entry in old.entries():
        message = entry.message
        if entry.position < position or message.role == "user":
            kept.append(entry)
        elif message.tool and _may_have_acted(message):
            ran.append(message.tool)
    draft.transcript = old.reduced_to(kept)
    pressure.rescale(draft.state, old.tokens, draft.transcript.tokens)
    draft.observe(RolledBack(position=position, ran=tuple(ran)))
    effects = f"These calls did run, and were not undone: {', '.join(ran)}." if ran else ""
    draft.note(f"{reason} That work is no longer shown. {effects}".rstrip(), lasting=True)


def _first_interrupted(results: list[Message]) -> Message | None:
    for result in results:
        if result.code == USER_INTERRUPT:
            return result
    return None


def _may_have_acted(result: Message) -> bool:
    was_refused = result.result in _NEVER_STARTED or result.code in _MALFORMED
    return not was_refused and not result.nothing_happened
