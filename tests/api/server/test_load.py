"""Overload, and stopping."""

import trio

from support.agents import Gate, Till, scripted
from support.served import by_header, caller, refusal, served

ANA, BO, CY = caller("acme/ana/0"), caller("bolt/bo"), caller("cog/cy")


async def test_a_tenant_over_its_share_gets_429_and_a_full_server_503():
    options = {"authenticate": by_header, "max_runs": 3, "max_per_tenant": 2}
    async with served(Gate().agent(), **options) as client:
        first, _ = [await client.run(mode="start", headers=ANA) for _ in range(2)]
        over = await client.send_run(mode="start", headers=ANA)
        assert (refusal(over), over.headers["retry-after"]) == ((429, "too_many_requests"), "1")
        await client.run(mode="start", headers=BO)
        assert refusal(await client.send_run(mode="start", headers=CY)) == (503, "overloaded")

        await client.post(f"/v1/runs/{first['id']}/cancel", headers=ANA)
        await client.run(mode="start", headers=CY)


async def test_a_session_with_a_long_queue_gets_429():
    async with served(Gate().agent()) as client:
        for _ in range(32):
            await client.run(mode="start", session_id="s")
        assert refusal(await client.send_run(session_id="s")) == (429, "too_many_requests")
        await client.run(mode="start", session_id="other")


async def test_runs_that_have_ended_or_await_a_person_take_no_room():
    async with served(Till().agent(), scripted("Hello."), max_runs=1) as client:
        assert (await client.run(agent="clerk"))["state"] == "waiting"
        async with client.stream_run(agent="agent") as stream:
            await stream.rest()
        assert (await client.send_run(agent="agent", images=["x"])).status_code == 422
        assert (await client.send_run(agent="agent", session_id="child_" + "0" * 24)).is_error
        assert (await client.run(agent="agent"))["state"] == "ended"


async def test_a_server_full_of_streams_still_takes_approvals_and_cancels():
    till = Till()
    async with served(till.agent(), max_requests=1, inspector=True) as client:
        other = await client.run(mode="start")
        async with client.stream_run() as stream:
            request = await stream.until("approval_requested")
            for path in ("/v1/sessions", "/inspector/views/sessions"):
                assert refusal(await client.get(path)) == (503, "overloaded")
            await client.json("/inspector/views/approvals")
            assert (await client.post(f"/v1/runs/{other['id']}/cancel")).status_code == 200
            await client.post(f"/v1/approvals/{request['request_id']}/approve")
            await stream.rest()
        await client.idle()
        await client.json("/inspector/views/sessions")
        await client.idle()
        await client.json("/v1/sessions")
    assert till.paid == [500]


async def test_a_drain_lets_a_run_finish_but_waits_for_no_person():
    gate = Gate()
    async with (
        served(gate.agent(), Till().agent(), drain=600) as client,
        client.stream_run(agent="waiter") as working,
        client.stream_run(agent="clerk", on_disconnect="cancel") as waiting,
        client.events("/v1/events") as feed,
    ):
        await waiting.until("approval_requested")
        client.stop()
        assert (await waiting.rest())[-1]["error"]["code"] == "interrupted"
        assert (await feed.rest())[-1]["error"]["code"] == "shutting_down"
        gate.open()
        assert (await working.rest())[-1]["outcome"]["termination"] == "completed"
        assert len(await client.runtime.approvals.pending()) == 1


async def test_a_request_that_outlasts_the_drain_gets_503_and_cancels_nothing():
    gate = Gate()

    async def stop_once_entered():
        await gate.entered()
        client.stop()

    async with served(gate.agent(), drain=0) as client, trio.open_nursery() as nursery:
        nursery.start_soon(stop_once_entered)
        assert refusal(await client.send_run(on_disconnect="cancel")) == (503, "interrupted")
        assert gate.inside == 1
