"""Who may answer a request for approval."""

import httpx2
import pytest
import trio

from greenroom import open_runtime
from greenroom.server import Server
from support.agents import Till, above
from support.served import by_header, caller, refusal, served

BOSS = caller("acme/boss/2")


async def test_a_waiting_run_names_its_request_and_an_edit_runs():
    till = Till()
    async with served(above(till.agent()), authenticate=by_header) as client:
        response = await client.send_run(headers=caller("acme/ana"), metadata={"order": 12})
        run = response.json()
        assert (response.status_code, run["state"]) == (202, "waiting")

        [request] = (await client.json("/v1/approvals", headers=BOSS))["items"]
        assert run["approval_ids"] == [request["id"]]
        assert (request["path"], request["metadata"]) == (["parent", "clerk"], {"order": 12})
        path = f"/v1/approvals/{request['id']}"
        assert await client.json(path, headers=BOSS) == request

        await client.post(f"{path}/approve", json={"arguments": {"cents": 3}}, headers=BOSS)
        assert (await client.json(f"/v1/runs/{run['id']}", wait=True, headers=BOSS))["outcome"]
        assert till.paid == [3]
        async with client.events(f"/v1/runs/{request['run_id']}/events", headers=BOSS) as stream:
            assert (await stream.until("approval_decided"))["by"] == "boss"
        assert refusal(await client.post(f"{path}/deny", headers=BOSS)) == (404, "approval_closed")


async def test_only_an_approver_of_the_tenant_with_the_level_may_approve():
    till = Till(approval_level=2)
    async with served(till.agent(), authenticate=by_header) as client:
        run = await client.run(headers=BOSS, session_id="s")
        path = f"/v1/approvals/{run['approval_ids'][0]}"
        for who, expected in [
            ("nobody", (401, "unauthenticated")),
            ("acme/ana", (403, "not_an_approver")),
            ("bolt/bo/9", (404, "approval_closed")),
        ]:
            assert refusal(await client.get(path, headers=caller(who))) == expected
            assert refusal(await client.post(f"{path}/approve", headers=caller(who))) == expected
            assert refusal(await client.post(f"{path}/deny", headers=caller(who))) == expected
        junior = caller("acme/jo/1")
        assert refusal(await client.post(f"{path}/approve", headers=junior)) == (
            403,
            "level_too_low",
        )
        claimed = await client.post(f"{path}/approve", json={"level": 9}, headers=junior)
        assert refusal(claimed) == (422, "invalid_request")
        assert (await client.json("/v1/approvals", headers=caller("bolt/bo/9")))["items"] == []
        assert (await client.get("/v1/approvals", headers=caller("acme/ana"))).status_code == 403

        await client.post(f"{path}/deny", json={"reason": "Too much."}, headers=junior)
        await client.json(f"/v1/runs/{run['id']}", wait=True, headers=BOSS)
        result = (await client.json("/v1/sessions/s/messages", headers=BOSS))["items"][2]
        assert (result["result"], till.paid) == ("denied", [])
        assert "Too much." in result["text"]


async def test_requests_come_in_pages():
    async with served(above(Till().agent(), copies=3)) as client:
        await client.run(mode="start")
        ids = [(await client.runtime.approvals.next()).id for _ in range(3)]
        first = await client.json("/v1/approvals", limit=2)
        second = await client.json("/v1/approvals", limit=2, cursor=first["next"])
        assert [each["id"] for each in first["items"] + second["items"]] == ids
        assert second["next"] is None


@pytest.mark.parametrize(
    ("seconds_to_decide", "state", "seconds"),
    [(None, "waiting", 60), (1, "ended", 121), (600, "waiting", 65)],
)
async def test_waiting_ends_when_a_request_is_left_to_a_person(
    autojump_clock, seconds_to_decide, state, seconds
):
    async def approve(request):
        await trio.sleep(seconds_to_decide)
        return True

    server = Server([above(Till().agent(latency=60))])
    client = httpx2.AsyncClient(transport=httpx2.ASGITransport(server), base_url="http://localhost")
    opening = open_runtime(approve=approve if seconds_to_decide else None)
    async with opening as runtime, server.serving(runtime), client:
        began = trio.current_time()
        run = (await client.post("/v1/runs", json={"prompt": "go"})).json()
        assert (run["state"], trio.current_time() - began) == (state, pytest.approx(seconds))
