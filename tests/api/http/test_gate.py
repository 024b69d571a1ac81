"""Which requests come in."""

import threading

import pytest
import trio
from starlette.exceptions import HTTPException
from starlette.requests import Request

from greenroom._http.errors import HttpError
from greenroom._http.gate import Gate, bearer_token
from greenroom.server import Identity
from support.loops import loop_factory, on_asyncio  # noqa: F401


async def verdict(gate, client="127.0.0.1", **headers):
    headers = {"host": "localhost:8000"} | headers
    raw = [(name.replace("_", "-").encode(), text.encode()) for name, text in headers.items()]
    try:
        return await gate.admit(Request({"type": "http", "headers": raw, "client": (client, 1)}))
    except HttpError as refusal:
        return refusal.code


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ({}, Identity.operator()),
        ({"client": "::1", "host": "[::1]:8000"}, Identity.operator()),
        ({"host": "API.example.com"}, Identity.operator()),
        ({"origin": "http://localhost:8000"}, Identity.operator()),
        ({"origin": "https://app.example.com"}, Identity.operator()),
        ({"client": "192.0.2.1"}, "unauthenticated"),
        ({"x_forwarded_for": "192.0.2.1"}, "unauthenticated"),
        ({"host": "example.org"}, "host_not_allowed"),
        ({"host": "localhost.example.org"}, "host_not_allowed"),
        ({"host": "localhost@example.org"}, "host_not_allowed"),
        ({"host": ""}, "host_not_allowed"),
        ({"origin": "http://localhost:3000"}, "origin_not_allowed"),
        ({"origin": "https://app.example.com.example.org"}, "origin_not_allowed"),
        ({"origin": "null"}, "origin_not_allowed"),
        ({"x_greenroom_tenant": ""}, "invalid_request"),
    ],
)
async def test_without_authenticate_only_this_machine_comes_in(request_, expected):
    gate = Gate(hosts=["api.example.com"], origins=["https://app.example.com"])
    assert await verdict(gate, **request_) == expected


async def test_a_token_is_needed_from_anywhere():
    gate = Gate(bearer_token("s3cret"))
    assert await verdict(gate, "192.0.2.1", authorization="bearer s3cret") == Identity.operator()
    for wrong in ("", "Bearer", "Bearer s3cre", "Basic s3cret", "Bearer é"):
        assert await verdict(gate, authorization=wrong) == "unauthenticated"


async def test_authenticate_may_be_sync_and_may_raise_as_in_fastapi():
    def authenticate(request):
        if "authorization" not in request.headers:
            raise HTTPException(403, "Sign in.")
        return Identity(tenant="acme")

    assert await verdict(Gate(authenticate)) == "refused"
    assert await verdict(Gate(authenticate), authorization="x") == Identity(tenant="acme")


@on_asyncio
async def test_the_thread_of_a_sync_authenticate_cannot_keep_the_process_alive():
    gate = Gate(lambda request: Identity(tenant=f"daemon {threading.current_thread().daemon}"))
    assert (await verdict(gate)).tenant == "daemon True"


async def test_an_authenticate_that_hangs_is_given_up(autojump_clock):
    async def authenticate(request):
        await trio.sleep_forever()

    assert await verdict(Gate(authenticate)) == "overloaded"


async def test_no_slip_of_the_host_makes_an_operator():
    with pytest.raises(TypeError, match="every tenant"):
        Identity(tenant=None)
    with pytest.raises(TypeError, match="Return an Identity"):
        await verdict(Gate(lambda request: True))
