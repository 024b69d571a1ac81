"""What an onlooker sees in place of the values of secret tools."""

from attrs import evolve

from greenroom.actors._approvals.requests import ApprovalRequest, request_of
from greenroom.actors._runs.events import HIDDEN
from greenroom.effects._stores.records import OpenApproval
from greenroom.kernel import Message, ToolCall


def masked_call(call: ToolCall) -> ToolCall:
    """Without secret arguments."""
    return evolve(call, arguments_json=HIDDEN) if call.secret else call


def masked_message(message: Message) -> Message:
    """Without secret arguments or a secret result."""
    calls = tuple(map(masked_call, message.calls))
    return evolve(message, calls=calls, text=HIDDEN if message.secret else message.text)


def masked_request(approval: OpenApproval) -> ApprovalRequest:
    """The request, for someone who is not asked to answer it."""
    request = request_of(approval)
    if approval.request.call.secret:
        return evolve(request, arguments={}, reason=HIDDEN, effect=None)
    return request
