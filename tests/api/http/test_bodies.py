"""Reading a body within limits."""

import pytest
import trio
from starlette.requests import Request

from greenroom._http.bodies import parse_json, read_body
from greenroom._http.errors import HttpError


def arriving(*chunks, length=None):
    """A request whose body never ends."""
    unread = list(chunks)

    async def receive():
        if not unread:
            await trio.sleep_forever()
        return {"type": "http.request", "body": unread.pop(0), "more_body": True}

    headers = [] if length is None else [(b"content-length", length)]
    return Request({"type": "http", "headers": headers}, receive)


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        (arriving(length=b"11"), 413),
        (arriving(b"123456", b"789012"), 413),
        (arriving(b"123", length=b"2"), 413),
        (arriving(length=b"-1"), 400),
        (arriving(b"1"), 408),
    ],
)
async def test_a_long_or_slow_body_is_refused_without_its_end(autojump_clock, request_, status):
    with pytest.raises(HttpError) as raised:
        await read_body(request_, 10)
    assert (raised.value.status, trio.current_time()) == (status, 30 if status == 408 else 0)


@pytest.mark.parametrize(
    "body", [b"{", b'{"a": "\xff"}', b'{"a": NaN}', b'{"a":' * 100_000], ids=len
)
def test_what_is_not_json_is_refused(body):
    with pytest.raises(HttpError) as raised:
        parse_json(body, dict)
    assert raised.value.code == "invalid_json"
