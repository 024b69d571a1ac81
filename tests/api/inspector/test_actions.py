import pytest

from greenroom import Agent, open_runtime
from greenroom._inspector import actions
from support.inspector import Shop, scripted, visiting
from support.loops import on_asyncio


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    """What a cancel says must not depend on how busy this machine is."""
    monkeypatch.setattr(actions, "_CANCEL_SECONDS", 60)


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres")
    return f"sqlite:///{tmp_path / 'desk.db'}"


async def test_an_edit_keeps_numbers_that_a_browser_would_round(runtime, visitor, shop):
    run, request = await shop.ask(runtime)
    await visitor.do("approve", id=request.id, arguments='{"order": 9007199254740993, "cents": 1}')
    await run.wait()
    assert shop.refunds == [(9007199254740993, 1)]


async def test_a_denial_tells_the_model_why_and_stores_who(runtime, visitor, shop):
    run, request = await shop.ask(runtime, agent=shop.clerk)
    await visitor.do("deny", id=request.id, reason=" Too much. ")
    await run.wait()
    assert shop.refunds == []
    call = (await visitor.see("session", id="ticket-7")).one("call")
    assert call.texts("dd")[1:] == ["Denied by olga: Too much.", "The call was denied: Too much."]


async def test_a_second_answer_changes_nothing(runtime, visitor, shop):
    run, request = await shop.ask(runtime)
    await visitor.do("approve", id=request.id)
    for action in "approve", "deny":
        assert "no longer open" in (await visitor.post(action, id=request.id)).text
    await run.wait()
    assert shop.refunds == [(12, 8900)]


async def test_a_bad_edit_leaves_the_request_open(runtime, visitor, shop):
    _, request = await shop.ask(runtime)
    for text, complaint in {
        "": "not JSON",
        '{\n"cents": }': "line 2, column 10",
        "[1]": "one JSON object",
        '{"cents": NaN}': "JSON values only",
        '{"cents": ' + "9" * 5000 + "}": "digits",
        "[" * 100_000: "nested too deeply",
    }.items():
        refusal = await visitor.post("approve", id=request.id, arguments=text)
        assert (refusal.status_code, complaint in refusal.text) == (422, True), refusal.text
    assert (await visitor.post("approve", id=request.id, level=9)).status_code == 422
    assert await runtime.approvals.pending() == [request]


async def test_an_edit_that_the_tool_does_not_take_fails_the_call(runtime, visitor, shop):
    run, request = await shop.ask(runtime, agent=shop.clerk)
    await visitor.do("approve", id=request.id, arguments='{"order": 12, "cents": "many"}')
    await run.wait()
    assert (await visitor.see("session", id="ticket-7")).one("call").texts("badge") == ["failed"]
    assert shop.refunds == []


async def test_cancelling_a_sub_agent_lets_its_parent_go_on(runtime, visitor, shop):
    run, request = await shop.ask(runtime)
    assert await visitor.do("cancel", id=request.run_id) == "Cancelled."
    assert (await run.wait()).output == "All done."
    assert await visitor.do("cancel", id=run.id) == "The run had already ended."
    assert shop.refunds == []


async def test_answers_and_cancels_reach_the_runtime_that_has_the_agent(store, shop):
    slow = Agent(scripted("Never.", latency=1e6), name="slow")
    async with (
        open_runtime(store=store) as owner,
        open_runtime(store=store) as bare,
        visiting(bare) as visitor,
    ):
        refund, request = await shop.ask(owner)
        endless = await owner.session(slow, id="endless").start("Well?")
        view = await visitor.follow((await visitor.see("sessions", text="ket")).links["ticket-7"])
        assert view.one("tree").texts("badge") == ["awaiting sub-agents", "needs approval"]
        await visitor.do("approve", id=request.id)
        assert await visitor.do("cancel", id=endless.id) == "Cancelled."
        assert (await refund.wait()).output == "All done."
        assert (await endless.wait()).termination == "user_abort"
    assert shop.refunds == [(12, 8900)]


async def test_with_no_process_an_answer_is_kept_and_a_cancel_ends_a_root(tmp_path, shop):
    store = f"sqlite:///{tmp_path / 'desk.db'}"
    async with open_runtime(store=store) as runtime:
        approved, request = await shop.ask(runtime, "approved")
        cancelled, _ = await shop.ask(runtime, "cancelled")
        _, of_child = await shop.ask(runtime, "child")
    async with open_runtime(store=store) as bare, visiting(bare) as visitor:
        await visitor.do("approve", id=request.id)
        assert "No process has it" in (await visitor.see("session", id="approved")).text
        await visitor.do("cancel", id=cancelled.id)
        await (await bare.get_run(cancelled.id)).wait()
        view = await visitor.see("session", id="cancelled")
        assert view.one("tree").texts("badge") == ["cancelled", "cancelled"]
        assert "is stored" in await visitor.do("cancel", id=of_child.run_id)
        view = await visitor.see("session", id="child")
        assert view.one("tree").texts("badge") == ["stopped", "cancelling"]
    async with open_runtime(store=store, agents=[shop.desk]) as runtime:
        for run in await runtime.resume():
            await run.wait()
        assert (await (await runtime.get_run(approved.id)).wait()).output == "All done."
    assert shop.refunds == [(12, 8900)]


async def test_a_request_that_expired_with_no_process_can_only_be_cancelled(tmp_path, monkeypatch):
    store = f"sqlite:///{tmp_path / 'desk.db'}"
    async with open_runtime(store=store) as runtime:
        _, request = await Shop(approval_timeout=3600).ask(runtime)
    later = request.expires_at.timestamp() + 1
    monkeypatch.setattr("greenroom.effects._host.Host.now", lambda host: later)
    async with open_runtime(store=store) as bare, visiting(bare) as visitor:
        card = (await visitor.see("approvals")).one("request")
        assert (card.texts("badge"), card.texts("button")) == (["expired"], ["Cancel sub-agent"])
        assert (await visitor.post("approve", id=request.id)).status_code == 404


@on_asyncio
async def test_it_works_on_asyncio(shop):
    async with open_runtime() as runtime, visiting(runtime) as visitor:
        approved, request = await shop.ask(runtime, "approved")
        cancelled, _ = await shop.ask(runtime, "cancelled")
        await visitor.do("approve", id=request.id)
        await visitor.do("cancel", id=cancelled.id)
        await approved.wait()
        assert "All done." in (await visitor.see("session", id="approved")).texts("prose")
        assert (await cancelled.wait()).termination == "user_abort"
