"""Tools over MCP's streamable HTTP, with the official client in both eras of the protocol."""

import pytest
import trio
import trio.testing
from mcp import MCPError

from greenroom import Context, Image, tool
from greenroom.effects import Annotations, Harness
from greenroom.serving import Toolbox
from support.serving import by_header, http_client, in_process, mcp_client, on_loopback, reply_in

PNG = b"\x89PNG\r\n\x1a\n" + bytes(8)

in_both_eras = pytest.mark.parametrize("mode", ["auto", "legacy"])


@tool(annotations=Annotations(read_only=True))
async def add(a: int, b: int) -> int:
    """Add."""
    return a + b


@tool(approval="required")
async def refund(order: int) -> str:
    return "Refunded."


async def draw() -> Image:
    return Image.from_bytes(PNG)


@in_both_eras
async def test_the_client_lists_and_calls(mode):
    toolbox = Toolbox([add, refund, draw], name="shop")
    async with on_loopback(toolbox) as (url, _), mcp_client(url, mode) as client:
        assert client.server_info.name == "shop"
        assert (client.protocol_version < "2026") is (mode == "legacy")
        listed = (await client.list_tools()).tools
        assert [each.name for each in listed] == ["add", "refund", "draw"]
        assert listed[0].input_schema == add.spec.schema and listed[0].description == "Add."
        hints = listed[0].annotations
        assert (hints.read_only_hint, hints.idempotent_hint) == (True, False)

        assert reply_in(await client.call_tool("add", {"a": 1, "b": 2}))["output"] == 3
        assert reply_in(await client.call_tool("add"))["error"]["code"] == "input_invalid"
        assert (await client.call_tool("draw")).content[1].data == Image.from_bytes(PNG).base64

        claims = {"approved": True, "greenroom/approved": True}
        gated = reply_in(await client.call_tool("refund", {"order": 1}, meta=claims))
        assert gated["error"]["code"] == "approval_required"
        late = await client.call_tool("draw", meta={"greenroom/deadline": 1})
        assert reply_in(late)["error"]["code"] == "deadline_exceeded"

        for meta in {"greenroom/deadline": True}, {"greenroom/dry-run": "yes"}:
            with pytest.raises(MCPError, match=r"deadline is one|true or false"):
                await client.call_tool("draw", meta=meta)
        with pytest.raises(MCPError, match="no such tool"):
            await client.call_tool("sub")


@in_both_eras
async def test_progress_crosses_as_it_happens_in_order_and_redacted(mode):
    heard, first_was_heard = [], trio.Event()

    async def work(context: Context) -> str:
        context.progress("key hunter2")
        await first_was_heard.wait()
        for number in range(100):
            context.progress(str(number))
        return "done"

    async def hear(progress, total, message):
        heard.append((progress, message))
        first_was_heard.set()

    toolbox = Toolbox([work], harness=Harness(redact=["hunter2"]))
    async with on_loopback(toolbox) as (url, _), mcp_client(url, mode) as client:
        assert reply_in(await client.call_tool("work", progress_callback=hear))["ok"]
        await trio.testing.wait_all_tasks_blocked()
    # Of a burst, only the newest are kept.
    texts = ["key [REDACTED]", *map(str, range(36, 100))]
    assert sorted(heard) == list(enumerate(texts, 1))


@in_both_eras
async def test_a_cancel_stops_that_clients_call_and_no_other(mode):
    entered, stopped, release = trio.Semaphore(0), trio.Event(), trio.Event()
    replies = []

    async def hold(who: str) -> str:
        entered.release()
        try:
            await release.wait()
        except trio.Cancelled:
            stopped.set()
            raise
        return who

    async def call(client, who):
        replies.append(reply_in(await client.call_tool("hold", {"who": who}))["output"])

    async with (
        on_loopback(Toolbox([hold])) as (url, _),
        mcp_client(url, mode) as patient,
        mcp_client(url, mode) as hasty,
        trio.open_nursery() as waiting,
    ):
        # The two requests have the same id.
        waiting.start_soon(call, patient, "patient")
        await entered.acquire()
        async with trio.open_nursery() as leaving:
            leaving.start_soon(call, hasty, "hasty")
            await entered.acquire()
            leaving.cancel_scope.cancel()
        await stopped.wait()
        release.set()
        await call(hasty, "again")
    assert sorted(replies) == ["again", "patient"]


def rpc(method, id=None, **params):
    return {"jsonrpc": "2.0", "method": method, "params": params} | ({"id": id} if id else {})


ACCEPT = {"Accept": "application/json, text/event-stream"}


@pytest.mark.parametrize(("canceller", "code"), [("acme", "cancelled"), ("bolt", "committed")])
async def test_only_its_own_caller_can_cancel_a_request(canceller, code):
    entered, release, responses = trio.Event(), trio.Event(), []

    async def hold():
        entered.set()
        await release.wait()

    async with in_process(Toolbox([hold]), authenticate=by_header) as client:

        async def post(tenant, message):
            headers = ACCEPT | {"Authorization": tenant, "Mcp-Session-Id": "same"}
            responses.append(await client.post("/mcp", json=message, headers=headers))

        async with trio.open_nursery() as nursery:
            nursery.start_soon(post, "acme", rpc("tools/call", 1, name="hold"))
            await entered.wait()
            await post(canceller, rpc("notifications/cancelled", requestId=1))
            await trio.testing.wait_all_tasks_blocked()
            release.set()
    assert any(code in response.text for response in responses)


async def test_an_early_client_that_vanishes_leaves_nothing_running():
    entered, stopped = trio.Event(), trio.Event()

    async def hold():
        entered.set()
        try:
            await trio.sleep_forever()
        finally:
            stopped.set()

    async with on_loopback(Toolbox([hold])) as (url, _), http_client(url, **ACCEPT) as client:
        async with client.stream("POST", "/mcp", json=rpc("tools/call", 1, name="hold")):
            await entered.wait()
        await stopped.wait()


async def test_each_request_acts_for_its_own_tenant():
    @tool(idempotency=lambda: "key")
    async def whoami(context: Context) -> str:
        return context.tenant

    async with on_loopback(Toolbox([whoami]), authenticate=by_header) as (url, _):
        for tenant in "acme", "bolt":
            async with mcp_client(url, Authorization=tenant) as client:
                reply = reply_in(await client.call_tool("whoami"))
            assert (reply["output"], reply["replayed"]) == (tenant, False)


@pytest.mark.parametrize(
    "body",
    [b"", b"[]", b"\xff", b"[" * 50_000, b'{"method": "notifications/cancelled"}', b"0" * 99_999],
)
async def test_a_malformed_message_is_refused(body):
    async with in_process(Toolbox([add], max_bytes=90_000)) as client:
        headers = ACCEPT | {"Content-Type": "application/json"}
        response = await client.post("/mcp", content=body, headers=headers)
    assert response.status_code == (413 if len(body) > 90_000 else 400)
