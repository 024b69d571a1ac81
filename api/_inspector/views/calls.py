"""How a call, and a decision on it, are shown."""

import json

from attrs import evolve

from greenroom._text import safe_line
from greenroom.actors._runs.events import HIDDEN
from greenroom.actors._watching.masking import masked_call
from greenroom.kernel import ApprovalSettled, RequestApproval, ToolCall
from greenroom.kernel._values.messages import parse_object


def decision_text(settled: ApprovalSettled) -> str:
    """As in `Approved with an edit by ana`."""
    edit = " with an edit" if settled.arguments_json is not None else ""
    by = f" by {settled.by}" if settled.by else ""
    reason = f": {settled.reason}" if settled.reason else ""
    return f"{settled.verdict.capitalize()}{edit}{by}{reason}"


def json_text(value: object, *, indent: int | None = 2) -> str:
    """JSON that reads back the same, and in which no character can hide from an approver."""
    lines = json.dumps(value, indent=indent, ensure_ascii=False).split("\n")
    return "\n".join(map(safe_line, lines))


def as_asked(request: RequestApproval) -> ToolCall:
    """The call of a request. Its validated arguments may hold a secret that the model never saw."""
    shown = request.question.redacted_json or request.call.arguments_json
    return masked_call(evolve(request.call, arguments_json=shown))


def as_approved(call: ToolCall, settled: ApprovalSettled) -> ToolCall:
    """With the approver's edit, unless that holds a secret."""
    if settled.arguments_json is None:
        return call
    return evolve(call, arguments_json=HIDDEN if settled.secret else settled.arguments_json)


def arguments_of(call: ToolCall, *, indent: int | None = 2) -> str:
    """What a model wrote, which need not be JSON. Mask the call first."""
    arguments = parse_object(call.arguments_json)
    try:
        return call.arguments_json if arguments is None else json_text(arguments, indent=indent)
    except RecursionError:
        return call.arguments_json
