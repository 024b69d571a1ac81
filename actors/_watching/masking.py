"""What an onlooker sees in place of the values of secret tools."""

from attrs import evolve

from greenroom.actors._approvals.requests import ApprovalRequest, request_of
from greenroom.actors._runs.events import HIDDEN
from greenroom.effects._stores.records import OpenApproval
from greenroom.kernel import Message


def masked_message(message: Message) -> Message:
    """Without secret arguments or a secret result."""
    calls = tuple(evolve(c, arguments_json=HIDDEN) if c.secret else c for c in message.calls)
    return evolve(message, calls=calls, text=HIDDEN if message.secret else message.text)


def masked_request(approval: OpenApproval) -> ApprovalRequest:
    """The request, for someone who is not asked to answer it."""
    request = request_of(approval)
    if approval.request.call.secret:
        return evolve(request, arguments={}, reason=HIDDEN, effect=None)
    return request
