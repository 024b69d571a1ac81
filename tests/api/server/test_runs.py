"""Runs, sessions and signals."""

import base64
from urllib.parse import quote

import attrs
import pydantic
import pytest

from greenroom import Agent, tool
from greenroom.simulation import Call, FunctionModel
from support.agents import Gate, above, add, scripted
from support.served import by_header, caller, refusal, served

PNG = "data:image/png;base64," + base64.b64encode(b"\x89PNG\r\n\x1a\n").decode()


@attrs.frozen
class Total:
    cents: int


class Price(pydantic.BaseModel):
    cents: int


async def test_a_run_is_answered_and_its_session_goes_on():
    async with served(scripted(Call("add", a=1, b=2), "Three.", "Again.", tools=[add])) as client:
        response = await client.send_run("Add.")
        first = response.json()
        assert (response.status_code, first["state"]) == (200, "ended")
        assert (first["outcome"]["termination"], first["outcome"]["output"]) == (
            "completed",
            "Three.",
        )
        assert first["outcome"]["usage"]["tool_calls"] == 1
        assert await client.json(f"/v1/runs/{first['id']}") == first

        second = await client.run("More.", session_id=first["session_id"])
        path = f"/v1/sessions/{first['session_id']}"
        messages = (await client.json(f"{path}/messages"))["items"]
        assert [each["text"] for each in messages] == ["Add.", "", "3", "Three.", "More.", "Again."]
        [call] = messages[1]["calls"]
        assert call == {"id": messages[2]["call_id"], "name": "add", "arguments": {"a": 1, "b": 2}}
        assert (await client.json(f"{path}/runs"))["items"] == [first, second]
        session = await client.json(path)
        assert (session["state"], session["message_count"]) == ("finished", 6)


@pytest.mark.parametrize("kind", [Total, Price])
async def test_an_output_comes_as_json(kind):
    agent = Agent(FunctionModel(lambda _: '```json\n{"cents": 5}\n```'), output_type=kind)
    async with served(agent) as client:
        assert (await client.run())["outcome"]["output"] == {"cents": 5}
        [listed] = (await client.json("/v1/agents"))["items"]
        assert "cents" in listed["output_schema"]["properties"]


async def test_a_run_is_started_queued_refused_and_cancelled():
    gate = Gate()
    async with served(gate.agent()) as client:
        response = await client.send_run(mode="start", session_id="s")
        assert response.status_code == 202
        await gate.entered()
        second = await client.run(mode="start", session_id="s")
        assert second["state"] == "queued"
        busy = await client.send_run(session_id="s", if_busy="reject")
        assert refusal(busy) == (409, "session_busy")

        cancelled = (await client.post(f"/v1/runs/{response.json()['id']}/cancel")).json()
        assert (cancelled["outcome"]["cancel_reason"], gate.inside) == ("user", 0)
        assert (await client.json(f"/v1/runs/{second['id']}", wait=True))["outcome"][
            "text"
        ] == "done"


async def test_options_reach_the_run():
    seen = []

    async def reply(request):
        seen.append(request.messages[0].images[0].media_type)
        return Call("wait")

    gate = Gate()
    async with served(Agent(FunctionModel(reply), tools=[gate.wait])) as client:
        run = await client.run(images=[PNG], dry_run=True)
        assert (seen[0], gate.entries, run["state"]) == ("image/png", 0, "ended")
        assert (await client.run(images=[PNG], timeout=0.01))["outcome"][
            "cancel_reason"
        ] == "deadline"


@pytest.mark.parametrize("id", ["a/b", "a/messages", "é %2F?#", ".x"])
async def test_any_id_of_a_session_can_be_written_in_a_path(id):
    async with served(scripted("Hello.")) as client:
        await client.run(session_id=id)
        path = f"/v1/sessions/{quote(id, safe='')}"
        assert (await client.json(path))["id"] == id
        assert len((await client.json(f"{path}/messages"))["items"]) == 2


async def test_lists_come_in_pages(tmp_path):
    async def pages(path, field):
        query, found = {"limit": 2}, []
        while True:
            page = await client.json(path, **query)
            found.append([item[field] for item in page["items"]])
            if page["next"] is None:
                return found
            query["cursor"] = page["next"]

    agent = above(scripted("Done.", name="child"))
    async with served(agent, store=f"sqlite:///{tmp_path}/s.db") as client:
        for id in "abcd":
            await client.run(session_id=id)
        assert await pages("/v1/sessions", "id") == [["d", "c"], ["b", "a"]]
        roles = await pages("/v1/sessions/a/messages", "role")
        assert roles == [["user", "assistant"], ["tool", "assistant"]]
        assert await pages("/v1/sessions/a/runs", "agent") == [["parent"]]


async def test_the_values_of_a_secret_tool_are_not_shown():
    @tool(sensitivity="secret")
    async def unlock(pin: str) -> str:
        return f"opened by {pin}"

    async with served(scripted(Call("unlock", pin="p-1234"), "Open.", tools=[unlock])) as client:
        run = await client.run(session_id="s")
        for path in ("/v1/sessions/s/messages", f"/v1/runs/{run['id']}/events"):
            text = (await client.get(path)).text
            assert "[secret]" in text and "p-1234" not in text


async def test_a_signal_reaches_the_model():
    async with served(Agent(FunctionModel(lambda request: request.messages[-1].text))) as client:
        await client.run(session_id="s")
        sent = await client.post("/v1/sessions/s/signals", json={"text": "The shop is shut."})
        assert sent.json()["id"].startswith("signal_")
        assert "The shop is shut." in (await client.run(session_id="s"))["outcome"]["text"]


async def test_a_tenant_finds_nothing_of_another():
    ana, bo = caller("acme/ana"), caller("bolt/bo")
    async with served(scripted("Hello."), authenticate=by_header) as client:
        run = await client.run(session_id="s", headers=ana)
        for path in (
            "runs/{}",
            "runs/{}/events",
            "sessions/s",
            "sessions/s/messages",
            "sessions/s/runs",
        ):
            path = "/v1/" + path.format(run["id"])
            statuses = [(await client.get(path, headers=who)).status_code for who in (ana, bo)]
            assert statuses == [200, 404]
        assert (await client.post(f"/v1/runs/{run['id']}/cancel", headers=bo)).status_code == 404
        signal = await client.post("/v1/sessions/s/signals", json={"text": "x"}, headers=bo)
        assert refusal(signal) == (404, "session_not_found")
        assert (await client.json("/v1/sessions", headers=bo))["items"] == []
        posing = await client.get("/v1/sessions", headers=bo | {"X-Greenroom-Tenant": "acme"})
        assert refusal(posing) == (403, "not_an_operator")


async def test_an_operator_acts_for_a_tenant_and_alone_may_delete():
    for_acme = caller("operator") | {"X-Greenroom-Tenant": "acme"}
    async with served(scripted("Hello."), authenticate=by_header) as client:
        await client.run(session_id="s", headers=for_acme)
        [listed] = (await client.json("/v1/sessions", headers=caller("operator")))["items"]
        assert listed["tenant"] == "acme"
        own = await client.delete("/v1/sessions/s", headers=caller("acme/ana/9"))
        assert refusal(own) == (403, "not_an_operator")
        assert (await client.delete("/v1/sessions/s", headers=for_acme)).json() == {"id": "s"}
        assert (await client.get("/v1/sessions/s", headers=for_acme)).status_code == 404


async def test_a_bad_request_is_told_what_is_wrong_and_starts_nothing():
    cases = [
        ({}, 422, "Give one of: a, b."),
        ({"agent": "c"}, 404, "no 'c'. Give one of: a, b."),
        ({"agent": "a", "promt": "x"}, 422, "unknown field `promt`"),
        ({"agent": "a", "prompt": ""}, 422, "$.prompt"),
        ({"agent": "a", "session_id": "x\0"}, 422, "printable"),
        ({"agent": "a", "session_id": "child_" + "0" * 24}, 422, "sub-agent's"),
        ({"agent": "a", "images": ["file:///etc/passwd"]}, 422, "data:, http: or https:"),
        ({"agent": "a", "images": ["data:image/png;base64,!"]}, 422, "data:image/png;base64"),
    ]
    async with served(scripted(name="a"), scripted(name="b")) as client:
        for fields, status, words in cases:
            response = await client.send_run(**fields)
            assert response.status_code == status
            assert words in response.json()["error"]["message"]
        deep = '{"agent": "a", "prompt": "x", "metadata": ' + '{"a":' * 99 + "1" + "}" * 100
        assert "nested" in (await client.post("/v1/runs", content=deep)).text
        assert refusal(await client.get("/v1/sessions?limit=0")) == (422, "invalid_request")
        assert refusal(await client.get("/v1/runs/%00")) == (404, "not_found")
        wrong = await client.put("/v1/sessions/s")
        assert (wrong.status_code, wrong.headers["allow"]) == (405, "GET, DELETE")
        assert (await client.json("/v1/sessions"))["items"] == []
