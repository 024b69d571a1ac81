"""A refusal that comes before the body has been read."""

import pytest
import trio
from starlette.responses import Response

from greenroom._http.lingering import serve_lingering


@pytest.mark.parametrize(
    ("chunks", "ends", "left", "closes"),
    [(3, True, 0, False), (9, True, 5, True), (1, False, 0, True)],
    ids=["short", "long", "stalled"],
)
async def test_a_short_body_is_read_and_else_the_reply_says_that_it_closes(
    autojump_clock, chunks, ends, left, closes
):
    unread, sent = [bytes(16_384)] * chunks, []

    async def receive():
        body = unread.pop() if unread else await trio.sleep_forever()
        return {"type": "http.request", "body": body, "more_body": bool(unread) or not ends}

    async def send(message):
        sent.append(message)

    scope = {"type": "http", "headers": [(b"transfer-encoding", b"chunked")]}
    await serve_lingering(Response(status_code=401), scope, receive, send)
    assert (len(unread), (b"connection", b"close") in sent[0]["headers"]) == (left, closes)
