import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import trio
import trio.testing

from greenroom import Agent, ModelError, open_runtime, tool
from greenroom.kernel import FailureKind
from greenroom.simulation import Call, FunctionModel
from support.inspector import Shop, reply, scripted, visiting

FORMATS = Path(__file__).parents[2] / "formats"


def figures(view):
    return dict(zip(view.one("figures").texts("dt"), view.one("figures").texts("dd"), strict=True))


def change(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        assert db.execute(statement).rowcount


async def test_a_waiting_tree_shows_what_each_does_and_all_that_it_has_cost(runtime, visitor, shop):
    await shop.ask(runtime)
    view = await visitor.see("session", id="ticket-7")
    assert view.one("tree").texts("a") == [
        "desk | cost 0.0040 | awaiting sub-agents",
        "clerk | cost 0.0020 | Refund order 12. | needs approval",
    ]
    assert figures(view) == {
        "Cost": "0.0040",
        "Input tokens": "2,000",
        "Output tokens": "200",
        "Model calls": "2",
        "Tool calls": "0",
        "Sub-agents": "1",
    }
    assert view.lanes() == [
        ["Run: unfinished My teapot is broken.", "Model call: ok model"],
        ["Run: unfinished Refund order 12.", "Model call: ok model", "Approval: unfinished refund"],
    ]
    assert len(view.all("request")) == 1


async def test_an_edited_call_is_told_in_the_conversation_timeline_and_ledger(
    runtime, visitor, shop
):
    run, request = await shop.ask(runtime)
    await runtime.approvals.approve(request.id, arguments={"order": 12, "cents": 45}, by="ana")
    usage = (await run.wait()).usage
    root = await visitor.see("session", id="ticket-7")
    assert figures(root)["Cost"] == f"{usage.cost:.4f}" == "0.0080"
    assert root.texts("prose") == ["My teapot is broken.", "One moment.", "All done."]

    clerk = await visitor.follow(root.links["Open the session of clerk"])
    call = clerk.one("call")
    assert call.one("summary").text == 'refund | edited to {"order": 12, "cents": 45} | ok'
    assert "Approved with an edit by ana" in call.texts("dd")
    assert call.texts("dd")[-1].endswith("Refunded 45.")
    assert clerk.lanes() == [
        [
            "Run: completed Refund order 12.",
            "Model call: ok model",
            "Approval: approved refund",
            "Tool call: ok refund",
            "Model call: ok model",
        ]
    ]
    ledger = await visitor.follow(clerk.links["Ledger"])
    assert "The chain is intact" in ledger.text
    assert ledger.one("table").texts("badge") == ["committed", "intent"]


async def test_each_bar_lasts_as_long_as_its_call(autojump_clock, monkeypatch):
    async def bake() -> None:
        await trio.sleep(40)

    monkeypatch.setattr("greenroom.effects._host.Host.now", lambda host: trio.current_time())
    agent = Agent(scripted(Call("bake"), "Done.", latency=2), tools=[bake])
    async with open_runtime() as runtime, visiting(runtime) as visitor:
        await runtime.session(agent, id="s").run("Bake.")
        view = await visitor.see("session", id="s")
    details = [dict(json.loads(item.element.get("data-details"))) for item in view.all("item")]
    assert [each["Time"] for each in details] == [
        "at 0 s, for 44 s",
        "at 0 s, for 2 s",
        "at 2 s, for 40 s",
        "at 42 s, for 2 s",
    ]


async def test_a_model_call_in_flight_and_its_cancel_are_drawn(runtime, visitor):
    agent = Agent(scripted("Never.", latency=1e6), name="slow")
    run = await runtime.session(agent, id="s").start("Well?")
    await trio.testing.wait_all_tasks_blocked()
    view = await visitor.see("session", id="s")
    assert view.lanes() == [["Run: unfinished Well?", "Model call: unfinished model"]]
    assert view.one("tree").texts("badge") == ["asking the model"]
    await run.cancel()
    view = await visitor.see("session", id="s")
    assert view.lanes() == [["Run: cancelled Well?", "cancel", "Model call: cancelled model"]]


async def test_a_failure_and_a_call_in_doubt_are_explained(runtime, visitor):
    started = trio.Event()

    async def wire() -> None:
        started.set()
        await trio.sleep_forever()

    async def model(request):
        if request.messages[-1].text == "Pay.":
            return Call("wire")
        raise ModelError("The key is wrong.", kind=FailureKind.AUTH)

    session = runtime.session(Agent(FunctionModel(model), tools=[wire]), id="s")
    run = await session.start("Pay.")
    await started.wait()
    await run.cancel()
    await session.run("Again.")
    [doubt] = await runtime.doubts.pending()
    view = await visitor.see("session", id="s")
    assert f"greenroom settle STORE {doubt.id}" in view.one("notice").text
    assert view.one("conversation").texts("badge") == ["in doubt", "cancelled", "error"]
    assert "The key is wrong." in view.one("failure").text
    runs = await visitor.follow(view.links["Runs"])
    assert runs.one("table").texts("badge") == ["error", "cancelled"]


async def test_a_tree_is_sent_again_only_once_it_has_changed(runtime, visitor, shop):
    async def since(stamp):
        return (await visitor.get("session", id="ticket-7", seen=stamp)).json()

    await shop.ask(runtime)
    stamp = (await since(""))["stamp"]
    assert (await since(stamp))["tree"] is None
    await runtime.session(shop.desk, id="ticket-7").start("Hello?")
    assert (await since(stamp))["tree"] is not None
    runs = await visitor.see("session", id="ticket-7", tab="runs")
    assert runs.one("table").texts("badge") == ["queued", "awaiting sub-agents"]


async def test_the_pages_of_a_long_conversation_hold_all_of_it_once(runtime, visitor):
    async def note(number: int) -> str:
        return f"noted {number}"

    script = [each for n in range(52) for each in (Call("note", number=n), f"answer {n}")]
    session = runtime.session(Agent(scripted(*script), tools=[note]), id="s")
    for number in range(52):
        await session.run(f"question {number}")
    pages = [await visitor.see("session", id="s")]
    while earlier := pages[0].links.get("Earlier"):
        pages.insert(0, await visitor.follow(earlier))
    assert len(pages) == 3
    said = [text for page in pages for text in page.texts("prose")]
    assert said == [f"{kind} {n}" for n in range(52) for kind in ("question", "answer")]
    results = [text for page in pages for text in page.texts("pre") if text.startswith("noted")]
    assert results == [f"noted {n}" for n in range(52)]

    newest = await visitor.see("session", id="s", tab="ledger")
    oldest = await visitor.follow(newest.links["Older"])
    numbers = [row.texts("td")[0] for p in (newest, oldest) for row in p.one("tbody").all("tr")]
    assert numbers == [str(number) for number in reversed(range(104))]


async def test_a_wide_tree_is_cut_short_and_says_so(runtime, visitor):
    helper = Agent(scripted("Done."), name="helper")
    calls = [Call("helper", task=f"part {number}") for number in range(210)]
    boss = Agent(scripted(calls, "Done."), name="boss", tools=[helper.as_tool()])
    assert (await runtime.session(boss, id="s").run("Go.")).usage.sub_agents == 210
    view = await visitor.see("session", id="s")
    assert len(view.one("tree").all("a")) == 200
    assert "And 11 more sessions" in view.one("tree").text
    assert len(view.lanes()) == 24
    assert "Not drawn:" in view.text


async def test_no_value_of_a_secret_tool_is_sent(runtime, visitor):
    @tool(approval="required", sensitivity="secret")
    async def unlock(code: str) -> str:
        return "result-sesame"

    async def everything():
        views = [("approvals", {}), ("sessions", {})]
        views += [("session", {"id": "s", "tab": t}) for t in ("conversation", "runs", "ledger")]
        return "".join([(await visitor.get(view, **query)).text for view, query in views])

    agent = Agent(scripted(Call("unlock", code="asked-sesame"), "Open."), tools=[unlock])
    run, request = await Shop().ask(runtime, "s", agent)
    assert "Edit" not in (await visitor.see("approvals")).texts("button")
    sent = await everything()
    await runtime.approvals.approve(request.id, arguments={"code": "edited-sesame"})
    await run.wait()
    sent += await everything()
    assert "[secret]" in sent
    assert "sesame" not in sent


async def test_a_sub_agent_that_started_pages_ago_is_still_drawn(runtime, visitor, shop):
    await shop.ask(runtime)
    for number in range(101):
        await runtime.session(shop.desk, id="ticket-7").signal(f"news {number}", urgency="low")
    await trio.testing.wait_all_tasks_blocked()
    view = await visitor.see("session", id="ticket-7")
    assert "Earlier" in view.links
    assert "Approval: unfinished refund" in view.lanes()[-1]


async def test_no_character_hides_from_an_approver_and_the_text_reads_back(runtime, visitor):
    @tool(approval="required")
    async def send(to: str, amount: int) -> None: ...

    arguments = {"to": "é\u202egpj\u200b\U000e0041\x7f", "amount": 2**63 - 1}
    await Shop().ask(runtime, "s", Agent(scripted(reply(send=arguments)), tools=[send]))
    shown = (await visitor.see("approvals")).one("arguments").text
    assert r'"é\u202egpj\u200b\udb40\udc41\u007f"' in shown
    assert json.loads(shown) == arguments


async def test_a_damaged_ledger_and_a_damaged_journal_are_named(tmp_path, shop):
    path = tmp_path / "desk.db"
    async with open_runtime(store=f"sqlite:///{path}") as runtime, visiting(runtime) as visitor:
        run, request = await shop.ask(runtime, "s", shop.clerk)
        await runtime.approvals.approve(request.id)
        await run.wait()
        change(path, "UPDATE ledger SET entry = 'forged' WHERE position = 1")
        view = await visitor.see("session", id="s", tab="ledger")
        assert "entry 1 was changed" in view.one("notice").text
        assert (view.one("raw").text, view.one("table").texts("badge")) == ("forged", ["intent"])

        change(path, "UPDATE journal SET record = '{' WHERE step_seq = 2")
        refusal = await visitor.get("session", id="s")
        assert refusal.status_code == 409
        assert "damaged" in refusal.json()["error"]["message"]


async def test_a_session_that_cannot_be_resumed_can_still_be_read(tmp_path, shop):
    path = tmp_path / "desk.db"
    async with open_runtime(store=f"sqlite:///{path}") as runtime:
        await shop.ask(runtime)
    change(path, "UPDATE checkpoints SET checkpoint = '{'")
    async with open_runtime(store=f"sqlite:///{path}") as runtime, visiting(runtime) as visitor:
        view = await visitor.see("session", id="ticket-7")
    assert "cannot be resumed" in view.one("notice").text
    assert "One moment." in view.texts("prose")


@pytest.mark.parametrize("store", sorted(FORMATS.glob("*.db")), ids=lambda path: path.name)
async def test_every_link_leads_somewhere_in_the_stores_that_use_every_feature(store, tmp_path):
    copy = shutil.copy(store, tmp_path)
    async with open_runtime(store=f"sqlite:///{copy}") as runtime, visiting(runtime) as visitor:
        seen, ahead = set(), {"#/sessions", "#/approvals"}
        while ahead:
            seen.add(href := ahead.pop())
            view = await visitor.follow(href)
            ahead |= {link.element.get("href") for link in view.all("a")} - seen
        sessions = [info async for info in runtime.sessions()]
    assert len(seen) >= 3 * len(sessions) > 0
