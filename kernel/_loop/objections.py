"""Replies that the host sends back, because they fail its output type or one of its hooks."""

from greenroom.kernel._loop import results
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.state import Ending
from greenroom.kernel._values.endings import Failure, FailureKind, Termination
from greenroom.kernel._values.messages import Message, ResultKind

_CODE = "reply_rejected"


def send_back(draft: Draft, reply: Message, objection: str) -> None:
    """Show the model the objection, so that it tries again, or end the run if it may not."""
    run = draft.run
    for call in reply.calls:
        text = f"The call was not started. {objection}"
        results.close_call(draft, call.id, text, ResultKind.DENIED, _CODE)
    if run.limits.retries is not None and run.retries >= run.limits.retries:
        message = f"No reply was accepted, with Limits(retries={run.retries}). {objection}"
        run.ending = Ending(Termination.ERROR, Failure(FailureKind.INVALID_OUTPUT, message))
        return
    run.retries += 1
    if not reply.calls:
        draft.add_message(Message("user", objection, code=_CODE))
