"""The check that every request in these tests passes can also fail."""

import pytest

from greenroom.kernel import ToolSpec
from support.provider.protocols import each_protocol


def last_of(body):
    return body.get("messages", body.get("input"))[-1]


@each_protocol
@pytest.mark.parametrize(
    "spoil",
    [
        lambda body: body.update(unknown=1),
        lambda body: body.update(stream="yes"),
        lambda body: last_of(body).update(role="nobody"),
        lambda body: last_of(body).update(unknown=1),
        lambda body: last_of(body).update(content=[{"type": "text", "text": 5}]),
        lambda body: last_of(body).pop("content"),
        lambda body: body["tools"][0].update(unknown=1),
    ],
)
async def test_a_spoilt_request_is_refused(protocol, spoil):
    body = await protocol.body(tools=(ToolSpec(name="f"),))
    assert protocol.refusal(body) is None
    spoil(body)
    assert protocol.refusal(body).startswith("body")
