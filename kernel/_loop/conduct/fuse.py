"""The repeat fuse, which stops a model that makes the same calls over and over."""

from operator import attrgetter

from greenroom.kernel._conduct.protocol import RepeatFuseTripped
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.results import close_call
from greenroom.kernel._values.messages import ResultKind, ToolCall
from greenroom.kernel._values.tools import ToolSpec

_request_of = attrgetter("name", "arguments_json")


def trips(draft: Draft, calls: tuple[ToolCall, ...], offered: tuple[ToolSpec, ...]) -> bool:
    """Count the reply's streak, and deny its calls if that is too long."""
    run, fuse = draft.run, draft.state.config.loop.fuse
    exempt = [spec.name for spec in offered if spec.meta or spec.polling]
    counted = tuple(call for call in calls if call.name not in exempt) if exempt else calls
    if not counted:
        return False
    run.streak = run.streak + 1 if _are_the_same(counted, run.last_calls) else 1
    run.last_calls = counted
    run.stuck = 0 < fuse.terminate_after <= run.streak
    if not run.stuck and not 0 < fuse.deny_after <= run.streak:
        return False
    draft.observe(RepeatFuseTripped(streak=run.streak, action="terminate" if run.stuck else "deny"))
    text = (
        f"The call was not started: you have made the same calls {run.streak} times in a row. "
        "Try something else, or answer with what you have."
    )
    for call in calls:
        close_call(draft, call.id, text, ResultKind.DENIED, "repeat_fuse")
    return True


def _are_the_same(calls: tuple[ToolCall, ...], others: tuple[ToolCall, ...]) -> bool:
    return list(map(_request_of, calls)) == list(map(_request_of, others))
