"""Server-sent events, and clients that leave."""

import json

import pytest
import trio

from greenroom import Agent, open_runtime
from greenroom.server import Server
from greenroom.simulation import FunctionModel
from support.agents import Gate, Till, above, scripted
from support.served import by_header, caller, keyed, refusal, served


def text_in(events, shown=""):
    """What a client shows that follows the documented rules."""
    for event in events:
        if event["kind"] == "text_reset":
            shown = ""
        elif event["kind"] == "text_delta":
            shown += event["text"]
    return shown


async def test_a_stream_resumes_after_any_of_its_events():
    gate = Gate()
    gate.open()
    async with served(gate.agent()) as client:
        async with client.stream_run() as stream:
            await stream.rest()
        path = f"/v1/runs/{stream.run_id}/events"
        async with client.events(path) as stream:
            events = await stream.rest()
        kinds = ["run_started", "replied", "tool_finished", "replied", "run_ended"]
        assert [event["kind"] for event in events] == kinds

        for count, seen in enumerate(events[:-1], 1):
            async with client.events(path, headers={"Last-Event-ID": str(seen["id"])}) as stream:
                reset, *rest = await stream.rest()
            assert (reset["kind"], rest) == ("text_reset", events[count:])
        assert (await client.get(path, params={"after": events[-1]["id"]})).status_code == 204
        bad = await client.get(path, headers={"Last-Event-ID": "soon"})
        assert refusal(bad) == (400, "invalid_request")


@pytest.mark.parametrize("by", ["its events", "the same request"])
async def test_a_client_that_returns_in_the_middle_of_a_reply_shows_it_once(by):
    go_on = trio.Event()

    async def reply(request):
        yield "One\u2028\n\nid: 9 "
        await go_on.wait()
        yield "two."

    async with served(Agent(FunctionModel(reply))) as client:
        async with client.stream_run(headers=keyed("k")) as stream:
            delta = await stream.until("text_delta")
        seen = {"Last-Event-ID": str(delta["id"])}
        if by == "its events":
            again = client.events(f"/v1/runs/{stream.run_id}/events", headers=seen)
        else:
            again = client.stream_run(headers=keyed("k") | seen)
        async with again as stream:
            go_on.set()
            events = await stream.rest()
        assert text_in(events, delta["text"]) == "One\u2028\n\nid: 9 two."
        assert "run_started" not in [event["kind"] for event in events]


@pytest.mark.parametrize("mode", ["stream", "wait"])
@pytest.mark.parametrize("choice", ["cancel", "continue", None])
async def test_a_client_chooses_whether_its_leaving_cancels(mode, choice):
    gate = Gate()
    fields = {"mode": mode, "session_id": "s"} | ({"on_disconnect": choice} if choice else {})
    async with served(gate.agent()) as client:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(lambda: client.send_run(**fields))
            await gate.entered()
            nursery.cancel_scope.cancel()
        await client.idle()
        [run] = (await client.json("/v1/sessions/s/runs"))["items"]
        assert (run["state"], gate.inside) == (
            ("ended", 0) if choice == "cancel" else ("running", 1)
        )


@pytest.mark.parametrize("depth", [0, 2])
async def test_a_run_that_awaits_a_person_goes_on_when_its_client_leaves(depth):
    till = Till()
    agent = above(above(till.agent(), "desk")) if depth else till.agent()
    async with served(agent) as client:
        async with client.stream_run(on_disconnect="cancel") as stream:
            request = await client.runtime.approvals.next()
        await client.idle()
        await client.post(f"/v1/approvals/{request.id}/approve")
        run = await client.json(f"/v1/runs/{stream.run_id}", wait=True)
        assert (run["outcome"]["termination"], till.paid) == ("completed", [500])


async def test_the_feed_has_a_tenants_own_notices_and_resumes():
    ana = caller("acme/ana")
    async with served(scripted("Hello."), authenticate=by_header) as client:
        async with client.events("/v1/events", headers=ana) as feed:
            await client.run(headers=caller("bolt/bo"))
            first = await client.run(headers=ana)
            notice = await feed.next()
        assert (notice["kind"], notice["run_id"]) == ("run_ended", first["id"])
        second = await client.run(headers=ana)
        seen = {"Last-Event-ID": str(notice["id"])}
        async with client.events("/v1/events", headers=ana | seen) as feed:
            assert (await feed.next())["run_id"] == second["id"]


async def post_directly(server, send):
    """A streamed run without a socket, so that time can be virtual and a write can fail."""
    body = json.dumps({"prompt": "go", "mode": "stream", "on_disconnect": "cancel"}).encode()
    incoming = [{"type": "http.request", "body": body}]

    async def receive():
        return incoming.pop() if incoming else await trio.sleep_forever()

    scope = {"type": "http", "method": "POST", "path": "/v1/runs", "query_string": b""}
    await server(
        scope | {"client": ("127.0.0.1", 1), "headers": [(b"host", b"localhost")]}, receive, send
    )


async def test_a_quiet_stream_is_kept_alive(autojump_clock):
    server, times = Server([scripted("Hello.", latency=40)]), []

    async def send(message):
        if message.get("body") == b": keep-alive\n\n":
            times.append(round(trio.current_time()))

    async with open_runtime() as runtime, server.serving(runtime):
        await post_directly(server, send)
    assert times == [15, 30]


async def test_a_write_that_fails_counts_as_the_client_leaving(autojump_clock):
    server = Server([scripted("Hello.", latency=40)])

    async def send(message):
        raise BrokenPipeError

    async with open_runtime() as runtime, server.serving(runtime):
        await post_directly(server, send)
        assert (await anext(runtime.events())).outcome.cancel_reason == "user"
