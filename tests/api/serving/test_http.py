"""Tools over plain HTTP."""

import threading
from dataclasses import dataclass
from datetime import date

import pytest
import trio

from greenroom import Context, Image, ToolError, tool
from greenroom.effects import Annotations, CostBudget, Harness, ToolOutput, Workspace
from greenroom.serving import Grant, Toolbox
from support.serving import by_header, http_client, in_process, on_loopback

PNG = b"\x89PNG\r\n\x1a\n" + bytes(8)
ACME, BOLT = {"Authorization": "acme/ana"}, {"Authorization": "bolt"}


def add(a: int, b: int = 1) -> int:
    """Add."""
    return a + b


def ending(response):
    return response.status_code, response.json().get("error", {}).get("code")


async def test_a_call_and_its_reply():
    async with in_process(Toolbox([add])) as client:
        reply = (await client.post("/tools/add", json={"a": 2})).json()
        refused = await client.post("/tools/add", json={"a": "2"})
        assert ending(await client.post("/tools/sub", json={})) == (404, "tool_unknown")
    assert reply.pop("evidence")[0] == {
        "seq": 0,
        "stage": "input",
        "outcome": "passed",
        "code": None,
    }
    assert reply == {"ok": True, "dry_run": False, "replayed": False, "output": 3}
    assert ending(refused) == (422, "input_invalid")
    assert "$.a" in refused.json()["error"]["issues"][0]


async def test_the_listing_has_schemas_and_hints():
    hints = Annotations(title="Sum", read_only=True)
    tools = [tool(add, annotations=hints), tool(add, name="once", idempotency=lambda a: a)]
    async with in_process(Toolbox(tools)) as client:
        first, second = (await client.get("/tools")).json()["tools"]
    assert (first["name"], first["description"]) == ("add", "Add.")
    assert first["inputSchema"]["required"] == ["a"]
    assert first["annotations"] == {"title": "Sum", "readOnlyHint": True, "idempotentHint": False}
    assert second["annotations"] == {"idempotentHint": True}


@pytest.mark.parametrize(
    "body", [b"", b"{", b"\xff", b'{"a": NaN}', b'{"a": "\\ud800"}', b"[" * 100_000, b"[]", b"7"]
)
async def test_a_body_that_is_no_json_object_is_invalid_input(body):
    async with in_process(Toolbox([add])) as client:
        assert ending(await client.post("/tools/add", content=body)) == (422, "input_invalid")


async def test_a_request_that_is_not_read_is_told_why_in_a_header():
    async with in_process(Toolbox([add], max_bytes=8)) as client:
        long, get = (
            await client.post("/tools/add", json={"a": 1000}),
            await client.get("/tools/add"),
        )
    assert (long.status_code, long.content) == (413, b"")
    assert "8 bytes" in long.headers["X-Greenroom-Error"]
    assert (get.status_code, get.headers["Allow"]) == (405, "POST")


@dataclass
class Parcel:
    due: date
    note: str


@pytest.mark.parametrize(
    ("value", "output"),
    [
        ("12", "12"),
        (None, None),
        (date(2030, 1, 2), "2030-01-02"),
        ("key hunter2", "key [REDACTED]"),
        (Parcel(date(2030, 1, 2), "hunter2"), {"due": "2030-01-02", "note": "[REDACTED]"}),
        (ToolOutput("[1]", metadata={"private": 1}), "[1]"),
    ],
)
async def test_an_output_is_redacted_json_and_a_replay_is_the_same(value, output):
    @tool(idempotency=lambda: "key")
    async def give():
        return value

    async with in_process(Toolbox([give], harness=Harness(redact=["hunter2"]))) as client:
        first, again = [(await client.post("/tools/give", json={})).json() for _ in range(2)]
    assert (first["output"], again["output"], again["replayed"]) == (output, output, True)
    assert "private" not in str(first)


async def test_images_come_with_the_reply():
    async def draw():
        return Image.from_bytes(PNG)

    async with in_process(Toolbox([draw])) as client:
        (image,) = (await client.post("/tools/draw", json={})).json()["images"]
    assert Image(**image) == Image.from_bytes(PNG)


async def test_only_a_tool_error_tells_the_caller_its_text(caplog):
    async def fail(openly: bool):
        raise ToolError("No such order.") if openly else OSError("password")

    async with in_process(Toolbox([fail])) as client:
        told, hidden = [await client.post("/tools/fail", json={"openly": o}) for o in (True, False)]
    assert told.json()["error"]["message"] == "No such order."
    assert ending(hidden) == (500, "execution_failed")
    assert "password" not in hidden.text and "password" in caplog.text


async def test_the_toolboxs_secrets_stay_out_of_the_log(caplog):
    key = "hunter2"

    async def fail():
        raise OSError(f"{key} was refused")

    async with in_process(Toolbox([fail], harness=Harness(redact=[key]))) as client:
        await client.post("/tools/fail", json={})
    assert "[REDACTED] was refused" in caplog.text and key not in caplog.text


async def test_an_executor_is_served_under_the_harness(tmp_path):
    (tmp_path / "a.txt").write_text("alpha")
    toolbox = Toolbox(
        [Workspace(tmp_path, sandbox="workspace_write")], harness=Harness(sandbox="read_only")
    )
    async with in_process(toolbox) as client:
        read = await client.post("/tools/read_file", json={"path": "a.txt"})
        write = await client.post("/tools/write_file", json={"path": "b.txt", "content": "beta"})
    assert "alpha" in read.json()["output"]
    assert write.status_code == 403 and not (tmp_path / "b.txt").exists()


async def test_a_caller_cannot_grant_or_approve_for_itself():
    ran = []

    @tool(approval="required")
    async def refund(order: int):
        ran.append(order)

    claims = {"approved": True, "level": 9, "capabilities": [refund.capability], "tenant": "bolt"}
    headers = {f"X-Greenroom-{name}": str(value) for name, value in claims.items()}
    for grant, code in (
        (Grant(), "approval_required"),
        (Grant(capabilities=[]), "capability_denied"),
    ):
        async with in_process(Toolbox([refund], grant=grant)) as client:
            url = "/tools/refund"
            said = await client.post(url, json={"order": 1}, headers=headers, params=claims)
            smuggled = await client.post(url, json={"order": 1, **claims})
        assert ending(said) == (403, code)
        assert ending(smuggled) in ((403, code), (422, "input_invalid"))
    assert ran == []


async def test_the_host_grants_by_caller_and_valid_arguments():
    asked, budget = [], CostBudget({"refunds": 1})

    @tool(approval="required", cost={"refunds": 1})
    async def refund(cents: int = 5):
        return cents

    def grant(identity, tool, arguments):
        asked.append((identity.name, tool.name, arguments))
        return Grant(approved=arguments["cents"] < 100, budget=budget)

    async with in_process(Toolbox([refund], grant=grant), authenticate=by_header) as client:
        bodies = [{"cents": "many"}, {"cents": 500}, {}, {}]
        endings = [ending(await client.post("/tools/refund", json=b, headers=ACME)) for b in bodies]
        for method, path in ("GET", "/tools"), ("POST", "/tools/refund"), ("POST", "/mcp"):
            assert ending(await client.request(method, path)) == (401, "unauthenticated")
    assert endings == [
        (422, "input_invalid"),
        (403, "approval_denied"),
        (200, None),
        (429, "budget_exceeded"),
    ]
    assert asked == [("ana", "refund", {"cents": cents}) for cents in (500, 5, 5)]


@pytest.mark.parametrize("grant", [lambda *_: 1 / 0, lambda *_: True, lambda *_: None])
async def test_a_grant_function_that_fails_grants_nothing(grant, caplog):
    async with in_process(Toolbox([add], grant=grant)) as client:
        assert ending(await client.post("/tools/add", json={"a": 1})) == (403, "capability_denied")
    assert "grant= failed" in caplog.text


async def test_tenants_keys_stay_apart_and_outlive_the_server(tmp_path):
    ran = []

    @tool(idempotency=lambda order: order)
    async def refund(order: int, context: Context[str]):
        ran.append(context.tenant)
        return context.deps

    async def deps(tenant, metadata):
        return f"{tenant} {metadata}"

    options = {"authenticate": by_header, "deps": deps, "store": f"sqlite:///{tmp_path}/keys.db"}
    for replayed in (False, True):
        async with in_process(Toolbox([refund]), **options) as client:
            for headers, output in (ACME, "acme {'caller': 'ana'}"), (BOLT, "bolt {}"):
                reply = (
                    await client.post("/tools/refund", json={"order": 1}, headers=headers)
                ).json()
                assert (reply["output"], reply["replayed"]) == (output, replayed)
    assert ran == ["acme", "bolt"]


async def test_missing_deps_are_explained_to_the_host(caplog):
    async def balance(context: Context[dict]):
        raise AssertionError

    async with in_process(Toolbox([balance])) as client:
        assert (await client.post("/tools/balance", json={})).status_code == 500
    assert "deps=fn(tenant, metadata)" in caplog.text


@pytest.mark.parametrize("deadline", ["0", "-5", "1.5", "soon", "", "1, 2", "9" * 5000])
async def test_a_malformed_deadline_is_refused(deadline):
    async with in_process(Toolbox([add])) as client:
        headers = {"X-Greenroom-Deadline": deadline}
        response = await client.post("/tools/add", json={"a": 1}, headers=headers)
    assert ending(response) == (400, "malformed_deadline")


async def test_a_misspelt_dry_run_does_not_act():
    async with in_process(Toolbox([add])) as client:
        headers = {"X-Greenroom-Dry-Run": "yes"}
        response = await client.post("/tools/add", json={"a": 1}, headers=headers)
    assert ending(response) == (400, "invalid_request")


@pytest.mark.parametrize(
    ("own", "asked", "seconds"), [(None, None, 30), (None, 5, 5), (None, 99, 30), (60, None, 60)]
)
async def test_a_caller_can_only_shorten_the_time(own, asked, seconds, autojump_clock):
    @tool(timeout=own)
    async def hang():
        await trio.sleep_forever()

    async with in_process(Toolbox([hang])) as client:
        deadline = asked and round((client.runtime.now() + asked) * 1000)
        headers = {"X-Greenroom-Deadline": str(deadline)} if asked else {}
        response = await client.post("/tools/hang", json={}, headers=headers)
    assert ending(response) == (504, "deadline_exceeded")
    assert trio.current_time() == pytest.approx(seconds, abs=0.01)


async def test_a_grant_that_waits_for_a_person_does_not_hang(autojump_clock):
    async def ask_forever(identity, tool, arguments):
        await trio.sleep_forever()

    async with in_process(Toolbox([add], grant=ask_forever)) as client:
        assert ending(await client.post("/tools/add", json={"a": 1})) == (504, "deadline_exceeded")


async def test_overload_is_refused_and_one_tenant_cannot_cause_it():
    entered, release = trio.Semaphore(0), trio.Event()

    async def hold():
        entered.release()
        await release.wait()

    async with in_process(Toolbox([hold], max_concurrency=2), authenticate=by_header) as client:

        async def call(tenant):
            return await client.post("/tools/hold", json={}, headers={"Authorization": tenant})

        async with trio.open_nursery() as nursery:
            for admitted, refused in ("acme", "acme"), ("bolt", "cove"):
                nursery.start_soon(call, admitted)
                await entered.acquire()
                response = await call(refused)
                assert ending(response) == (503, "overloaded")
                assert response.headers["Retry-After"] == "1"
            release.set()
        assert (await call("acme")).status_code == 200


async def test_abandoned_threads_are_bounded(monkeypatch):
    monkeypatch.setattr("greenroom.actors._executors.threads._ABANDONED_PER_OWNER", 0)
    entered, release = threading.Event(), threading.Event()

    def stick():
        entered.set()
        release.wait()

    async with in_process(Toolbox([stick, add]), threads=1) as client:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(lambda: client.post("/tools/stick", json={}))
            await trio.to_thread.run_sync(entered.wait)
            nursery.cancel_scope.cancel()
        refused = await client.post("/tools/stick", json={})
        other = await client.post("/tools/add", json={"a": 1})
        release.set()
    assert (ending(refused), other.status_code) == ((503, "overloaded"), 200)


async def test_hanging_up_stops_the_tool_and_leaves_its_key_in_doubt():
    entered, stopped = trio.Event(), trio.Event()

    @tool(idempotency=lambda: "key")
    async def pay():
        entered.set()
        try:
            await trio.sleep_forever()
        finally:
            stopped.set()

    async with on_loopback(Toolbox([pay])) as (url, runtime), http_client(url) as client:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(lambda: client.post("/tools/pay", json={}))
            await entered.wait()
            nursery.cancel_scope.cancel()
        await stopped.wait()
        assert ending(await client.post("/tools/pay", json={})) == (409, "idempotency_in_doubt")
        (claim,) = await runtime.idempotency.unsettled()
        await runtime.idempotency.settle(claim, "Paid by hand.")
        assert (await client.post("/tools/pay", json={})).json()["output"] == "Paid by hand."


async def test_a_page_of_another_site_reaches_nothing():
    async with in_process(Toolbox([add])) as client:
        for path in "/tools/add", "/mcp":
            response = await client.post(path, json={}, headers={"Origin": "https://other.example"})
            assert ending(response) == (403, "origin_not_allowed")
