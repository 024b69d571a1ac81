"""A request that is sent again acts once."""

import pytest
import trio

from greenroom import StoreError
from greenroom._server import receipts
from support.agents import Gate, Till, scripted
from support.served import by_header, caller, keyed, refusal, served


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres")
    return f"sqlite:///{tmp_path}/s.db"


async def count_signals(client, agent):
    await client.run(session_id="s")
    return agent.model.requests[-1].messages[-1].text.count("Fire!")


async def test_every_act_gives_its_first_receipt_also_after_a_restart(store):
    till = Till()

    async def send_all(client):
        run = await client.run(session_id="s", headers=keyed("run"))
        asked.extend(run["approval_ids"])
        approved = await client.post(f"/v1/approvals/{asked[0]}/approve", headers=keyed("yes"))
        await client.json(f"/v1/runs/{run['id']}", wait=True)
        signal = await client.post(
            "/v1/sessions/s/signals", json={"text": "Fire!"}, headers=keyed("sig")
        )
        cancel = await client.post(f"/v1/runs/{run['id']}/cancel", headers=keyed("stop"))
        assert {each.status_code for each in (approved, signal, cancel)} == {200}
        return run["id"], approved.json(), signal.json(), cancel.json()

    asked, agent = [], till.agent()
    async with served(agent, store=store) as client:
        first = await send_all(client)
        assert await send_all(client) == first
    async with served(agent, store=store) as client:
        assert await send_all(client) == first
        assert (till.paid, await count_signals(client, agent)) == ([500], 1)
        assert await client.runtime.idempotency.unsettled() == []


async def test_a_retry_acts_once_when_the_receipt_was_never_stored(tmp_path, monkeypatch):
    async def lose(*_):
        raise StoreError("The disk is gone.")

    def signal(client):
        return client.post("/v1/sessions/s/signals", json={"text": "Fire!"}, headers=keyed("sig"))

    agent, store = scripted("One.", "Two."), f"sqlite:///{tmp_path}/s.db"
    async with served(agent, store=store) as client:
        await client.run(session_id="s")
        with monkeypatch.context() as patch:
            patch.setattr(receipts, "_end", lose)
            for lost in (await client.send_run(headers=keyed("run")), await signal(client)):
                assert refusal(lost) == (503, "store_unavailable")
    async with served(agent, store=store) as client:
        assert (await client.send_run("other", headers=keyed("run"))).status_code == 409
        run = await client.run(headers=keyed("run"))
        assert len((await client.json("/v1/sessions"))["items"]) == 2
        assert (await client.json(f"/v1/sessions/{run['session_id']}/runs"))["items"] == [run]
        assert (await signal(client)).status_code == 200
        assert await count_signals(client, agent) == 1


async def test_duplicates_that_come_together_act_once(tmp_path):
    till, answers = Till(), []

    async def start_and_approve():
        run = await client.run(mode="start", headers=keyed("run"))
        while not asked:
            asked.extend((await client.json(f"/v1/runs/{run['id']}", wait=True))["approval_ids"])
        approved = await client.post(f"/v1/approvals/{asked[0]}/approve", headers=keyed("yes"))
        answers.append((run["id"], approved.status_code))

    asked = []
    async with served(till.agent(), store=f"sqlite:///{tmp_path}/s.db") as client:
        async with trio.open_nursery() as nursery:
            for _ in range(8):
                nursery.start_soon(start_and_approve)
        [(run_id, status)] = set(answers)
        await client.json(f"/v1/runs/{run_id}", wait=True)
        assert (status, till.paid) == (200, [500])


async def test_a_key_belongs_to_one_request_of_one_tenant():
    ana, bo = caller("acme/ana") | keyed("k"), caller("bolt/bo") | keyed("k")
    async with served(scripted("Hello."), authenticate=by_header) as client:
        run = await client.run("go", mode="wait", headers=ana)
        laid_out = await client.post(
            "/v1/runs", content='{"mode": "wait",\n"prompt": "go"}', headers=ana
        )
        assert laid_out.json() == run
        conflict = (409, "idempotency_conflict")
        assert refusal(await client.send_run("stop", headers=ana)) == conflict
        assert refusal(await client.post(f"/v1/runs/{run['id']}/cancel", headers=ana)) == conflict
        assert (await client.run("go", mode="wait", headers=bo))["id"] != run["id"]
        spaced = await client.send_run(headers=ana | keyed("a b"))
        assert refusal(spaced) == (400, "idempotency_key_invalid")


async def test_a_refusal_leaves_the_key_free_and_a_retry_needs_no_room():
    async with served(Gate().agent(), max_runs=1) as client:
        assert (await client.send_run(agent="typo", headers=keyed("a"))).status_code == 404
        run = await client.run(mode="start", headers=keyed("a"))
        assert (await client.send_run(mode="start", headers=keyed("b"))).status_code == 503
        assert (await client.run(mode="start", headers=keyed("a")))["id"] == run["id"]
        await client.post(f"/v1/runs/{run['id']}/cancel")
        assert (await client.run("other", mode="start", headers=keyed("b")))["id"] != run["id"]


async def test_any_server_of_a_store_takes_the_retry_and_the_approval(tmp_path):
    till, store = Till(), f"sqlite:///{tmp_path}/s.db"
    agent = till.agent()
    async with served(agent, store=store) as first, served(agent, store=store) as second:
        async with first.stream_run(headers=keyed("k")) as stream:
            request = await stream.until("approval_requested")
        seen = {"Last-Event-ID": str(request["id"])}
        async with second.stream_run(headers=keyed("k") | seen) as stream:
            await second.post(f"/v1/approvals/{request['request_id']}/approve")
            assert (await stream.rest())[-1]["run_id"] == request["run_id"]
    assert till.paid == [500]


async def test_a_field_that_is_ignored_may_hold_what_cannot_be_read():
    chat = b'{"model": "agent", "messages": [{"role": "user", "content": "Hi"}], "seed": %s}'
    async with served(scripted("Hello.")) as client:
        for key, value in {"huge": b"1e999", "bytes": b'"\xff"'}.items():
            sent = await client.post(
                "/v1/chat/completions", content=chat % value, headers=keyed(key)
            )
            assert sent.status_code == 200
