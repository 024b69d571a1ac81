"""What a client is shown of the runtime's values."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from greenroom._server import shapes
from greenroom.actors._errors import RunError, RunNotCompleted
from greenroom.actors._runs.outcome import Outcome
from greenroom.actors._runtime.run import Run
from greenroom.actors._runtime.status import RunStatus
from greenroom.actors._watching.masking import masked_message
from greenroom.kernel import Message

T = TypeVar("T")


def shown_run(run: Run, status: RunStatus) -> shapes.Run:
    """A run as it stands."""
    return shapes.Run(
        id=run.id,
        agent=run.agent,
        session_id=run.session_id,
        state=status.state,
        approval_ids=status.approval_ids,
        outcome=None if status.outcome is None else _shown_outcome(status.outcome),
    )


def shown_message(message: Message) -> shapes.Message:
    """Without secrets, pictures or the provider's own parts."""
    message = masked_message(message)
    return shapes.Message(
        role=message.role,
        text=message.text,
        calls=[shapes.Call(call.id, call.name, call.arguments) for call in message.calls],
        incomplete=message.incomplete,
        call_id=message.call_id,
        tool=message.tool,
        result=message.result,
        code=message.code,
    )


def page_of(items: list[T], next: int | None) -> shapes.Page[T]:
    """A cursor is text to a client, so that it may one day be other than a number."""
    return shapes.Page(items, None if next is None else str(next))


def shown_output(outcome: Outcome) -> Any:
    """The answer as JSON values, or None if there is none."""
    with suppress(RunNotCompleted, RunError):
        return msgspec.to_builtins(outcome.output, enc_hook=_plain, str_keys=True)
    return None


def _shown_outcome(outcome: Outcome) -> shapes.Outcome:
    return shapes.Outcome(
        termination=outcome.termination,
        text=outcome.text,
        output=shown_output(outcome),
        incomplete=outcome.incomplete,
        usage=msgspec.convert(msgspec.to_builtins(outcome.usage, enc_hook=_plain), shapes.Usage),
        error=None if outcome.error is None else str(outcome.error),
        cancel_reason=outcome.cancel_reason,
        speaker=outcome.speaker,
    )


def _plain(value: Any) -> object:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True)
    return dict(value) if isinstance(value, Mapping) else str(value)
