"""A runtime on SQLite is left, and another goes on from its file."""

import math
import sqlite3
import time
from contextlib import closing, contextmanager
from contextvars import ContextVar

import pytest
import trio

from greenroom import (
    Agent,
    AgentChanged,
    ApprovalClosed,
    Context,
    Limits,
    RuntimeClosed,
    StoreError,
    UnknownAgent,
    open_runtime,
    tool,
)
from greenroom.simulation import Call, ScriptedModel
from support.agents import Gate, Till, above, add, kinds, results, scripted, transcript


def connect(url):
    return closing(sqlite3.connect(url.removeprefix("sqlite:///"), isolation_level=None))


@contextmanager
def refusing_steps(url):
    """The store takes new runs, but no step and so no ending."""
    with connect(url) as db:
        db.execute("CREATE TRIGGER ill BEFORE INSERT ON journal BEGIN SELECT RAISE(FAIL, 'x'); END")
        yield
        db.execute("DROP TRIGGER ill")


async def leave_asking(url, agent, *, id="s", tenant=None, **options):
    """Start a run, and stop the runtime once that run waits for a person."""
    async with open_runtime(store=url) as runtime:
        view = runtime if tenant is None else runtime.for_tenant(tenant)
        run = await view.session(agent, id=id).start("go", **options)
        while (request := await runtime.approvals.next()).root_session_id != id:
            pass  # An earlier runtime left that one.
        return run, request


def later(monkeypatch, seconds):
    """Runtimes that open from now on find that so much time has passed."""
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + seconds)


async def test_resume_goes_on_with_a_pending_approval_at_depth(sqlite):
    till = Till()
    clerk = till.agent()
    desk = above(above(clerk, "middle"), "desk")
    left, request = await leave_asking(sqlite, desk, metadata={"user": 7})
    with pytest.raises(RuntimeClosed, match="resume"):
        await left.wait()

    async with open_runtime(store=sqlite, agents=[desk]) as runtime:
        assert await runtime.approvals.pending() == [request]
        assert runtime.statistics().runs == 0
        [run] = await runtime.resume()
        assert (run, runtime.statistics().runs) == (left, 0)
        assert await runtime.resume() == [run]
        assert await runtime.approvals.next() == request
        await runtime.approvals.approve(request.id)
        outcome = await run.wait()
        assert await runtime.resume() == []
    assert (outcome.output, outcome.usage.model_calls) == ("desk done", 6)
    assert (till.paid, len(clerk.model.requests)) == ([500], 2)


async def test_an_answer_wakes_its_run_or_is_kept_until_the_agent_is_there(sqlite):
    till = Till()
    desk = above(till.agent())
    run, request = await leave_asking(sqlite, desk)
    async with open_runtime(store=sqlite) as runtime:
        await runtime.approvals.approve(request.id, arguments={"cents": 1})
    assert till.paid == []

    other, request = await leave_asking(sqlite, desk, id="other")
    async with open_runtime(store=sqlite, agents=[desk]) as runtime:
        await runtime.approvals.approve(request.id, arguments={"cents": 2})
        assert runtime.statistics().runs > 0
        for id in other.id, run.id:
            assert (await (await runtime.get_run(id)).wait()).output == "parent done"
    assert till.paid == [2, 1]


async def test_a_callback_answers_the_requests_that_it_inherits(sqlite):
    till = Till()
    desk = above(till.agent())
    await leave_asking(sqlite, desk)
    async with open_runtime(store=sqlite, agents=[desk], approve=lambda request: True) as runtime:
        [run] = await runtime.resume()
        await run.wait()
    assert till.paid == [500]


async def test_grace_lets_a_started_tool_finish_and_starts_nothing_more(sqlite):
    gate = Gate()
    waiter = gate.agent()
    desk = above(waiter)

    async def open_once_stopping():
        while "stopping" not in str(runtime.statistics()):
            await trio.lowlevel.checkpoint()
        gate.open()

    async with trio.open_nursery() as nursery, open_runtime(store=sqlite) as runtime:
        session = runtime.session(desk, id="s")
        await session.start("a")
        await gate.entered()
        nursery.start_soon(open_once_stopping)
    assert len(waiter.model.requests) == 1

    async with open_runtime(store=sqlite, agents=[desk]) as runtime:
        [run] = await runtime.resume()
        assert (await run.wait()).output == "parent done"
    assert (gate.entries, waiter.model.requests[-1].messages[-1].text) == (1, "through")


async def test_a_cancel_during_grace_stops_the_tools_and_is_kept(sqlite):
    gate, till = Gate(), Till()
    calls = [Call("waiter", task="go"), Call("clerk", task="go")]
    desk = scripted(calls, "done", tools=[gate.agent().as_tool(), till.agent().as_tool()])

    async def cancel_once_the_clerk_has_stopped():
        await trio.testing.wait_all_tasks_blocked(0.1)
        with pytest.raises(RuntimeClosed):
            await run.cancel()

    async with trio.open_nursery() as nursery, open_runtime(store=sqlite, grace=9999) as runtime:
        run = await runtime.session(desk).start("go")
        await gate.entered()
        await runtime.approvals.next()
        nursery.start_soon(cancel_once_the_clerk_has_stopped)

    async with open_runtime(store=sqlite, agents=[desk]) as runtime:
        [run] = await runtime.resume()
        assert (await run.wait()).cancel_reason == "user"
        assert [call.tool for call in await runtime.doubts.pending()] == ["wait"]
        assert await runtime.approvals.pending() == []


async def test_a_tool_that_outlasts_grace_is_in_doubt_and_is_not_repeated(sqlite):
    gate = Gate()
    agent = gate.agent()
    async with open_runtime(store=sqlite, grace=0.01) as runtime:
        session = runtime.session(agent, id="s")
        left = [await session.start("a"), await session.start("b")]
        await gate.entered()
    assert gate.inside == 0

    async with open_runtime(store=sqlite, agents=[agent]) as runtime:
        runs = await runtime.resume()
        assert runs == left
        assert [(await run.wait()).output for run in runs] == ["done", "again"]
        assert (await kinds(runtime.session(agent, id="s")), gate.entries) == (["in_doubt"], 1)


async def test_a_model_call_is_not_waited_for_and_is_made_again(sqlite):
    slow, quick = scripted("never", latency=3600), scripted("done")
    async with open_runtime(store=sqlite, grace=3600) as runtime:
        await runtime.session(slow, id="s").start("go")
        while not slow.model.requests:
            await trio.lowlevel.checkpoint()
    async with open_runtime(store=sqlite, agents=[quick]) as runtime:
        [run] = await runtime.resume()
        await run.wait()
        assert await transcript(runtime.session(quick, id="s")) == [
            ("user", "go"),
            ("assistant", "done"),
        ]


async def test_a_woken_run_gets_deps_from_its_tenant_and_metadata_and_none_are_stored(
    sqlite, tmp_path
):
    async def look(context: Context[str]) -> bool:
        return context.deps == "acme 7"

    async def build(tenant, metadata):
        return f"{tenant} {metadata['user']}"

    agent = scripted(Call("refund", cents=1), Call("look"), "", tools=[Till().refund, look])
    async with open_runtime(store=sqlite, deps=build) as runtime:
        session = runtime.for_tenant("acme").session(agent, id="s")
        await session.start("go", deps="hunter2", metadata={"user": 7})
        request = await runtime.approvals.next()
    assert b"hunter2" not in (tmp_path / "shop.db").read_bytes()

    async with open_runtime(store=sqlite, agents=[agent], deps=build) as runtime:
        assert await runtime.for_tenant("bolt").resume() == []
        [run] = await runtime.for_tenant("acme").resume()
        await runtime.approvals.approve(request.id)
        await run.wait()
    assert agent.model.requests[-1].messages[-1].text == "true"


async def test_g6_a_budget_survives_a_restart(sqlite):
    script = Call("add", a=1, b=1), Call("refund", cents=1), *[Call("add", a=1, b=1)] * 20
    clerk = scripted(*script, name="clerk", tools=[add, Till().refund])
    desk = above(clerk, copies=2)
    async with open_runtime(store=sqlite) as runtime:
        await runtime.session(desk).start("go", limits=Limits(model_calls=9))
        for _ in range(2):
            await runtime.approvals.next()
    async with open_runtime(store=sqlite, agents=[desk], approve=lambda request: True) as runtime:
        [run] = await runtime.resume()
        outcome = await run.wait()
    assert outcome.usage.model_calls == len(desk.model.requests + clerk.model.requests) == 9


async def test_a_run_whose_timeout_passed_while_nothing_ran_does_no_more(sqlite, monkeypatch):
    till = Till()
    desk = above(till.agent())
    _, request = await leave_asking(sqlite, desk, timeout=60)
    async with open_runtime(store=sqlite) as runtime:
        await runtime.approvals.approve(request.id)
    later(monkeypatch, 120)
    async with open_runtime(store=sqlite, agents=[desk]) as runtime:
        [run] = await runtime.resume()
        assert ((await run.wait()).cancel_reason, till.paid) == ("deadline", [])


async def test_g3_a_request_that_expired_while_nothing_ran_cannot_be_approved(sqlite, monkeypatch):
    till = Till(approval_timeout=60)
    agent = till.agent()
    _, request = await leave_asking(sqlite, agent)
    later(monkeypatch, 120)
    async with open_runtime(store=sqlite) as runtime:
        with pytest.raises(ApprovalClosed):
            await runtime.approvals.approve(request.id)
        assert await runtime.approvals.pending() == []

    async def approve(request):
        asked.append(request)
        return True

    asked = []
    async with open_runtime(store=sqlite, agents=[agent], approve=approve) as runtime:
        [run] = await runtime.resume()
        await run.wait()
        assert await kinds(runtime.session(agent, id="s")) == ["denied"]
    assert asked == till.paid == []


async def test_a_retry_with_its_key_takes_up_the_unfinished_run(sqlite):
    till = Till()
    agent = till.agent()
    left, _ = await leave_asking(sqlite, agent, key="k")
    async with open_runtime(store=sqlite, approve=lambda request: True) as runtime:
        outcome = await runtime.session(agent, id="s").run("go", key="k")
    assert (outcome.run_id, outcome.output, till.paid) == (left.id, "done", [500])


async def test_a_new_message_queues_behind_an_unfinished_run_or_interrupts_it(sqlite):
    till = Till()
    agent = till.agent()
    for id in "queue", "interrupt":
        await leave_asking(sqlite, agent, id=id)
    async with open_runtime(store=sqlite, approve=lambda request: True) as runtime:
        for if_busy, kind in ("queue", "ok"), ("interrupt", "not_started"):
            session = runtime.session(agent, id=if_busy)
            await session.run("next", if_busy=if_busy)
            assert await kinds(session) == [kind]
    assert till.paid == [500]


async def test_runs_of_an_agent_that_is_gone_are_passed_over_and_can_be_cancelled(sqlite, caplog):
    gone = above(Till().agent(), "gone")
    async with open_runtime(store=sqlite) as runtime:
        session = runtime.session(gone, id="s")
        left = [await session.start("a"), await session.start("b")]
        request = await runtime.approvals.next()

    async with open_runtime(store=sqlite) as runtime:
        assert await runtime.resume() == []
        assert left[0].id in caplog.text
        runs = [await runtime.get_run(run.id) for run in left]
        await runtime.approvals.approve(request.id)
        with pytest.raises(UnknownAgent, match="agents="):
            await runs[0].wait()
        assert [(await run.cancel()).termination for run in runs] == ["user_abort"] * 2
        assert await runtime.approvals.pending() == []
        assert (await runtime.session(scripted("", "hi"), id="s").run("c")).output == "hi"


@tool(name="refund", approval="required")
def refund_in_euros(euros: int) -> None:
    pytest.fail("it ran")


@pytest.mark.parametrize(
    ("depth", "tools", "change"),
    [
        (0, [], "no longer has the tool 'refund'"),
        (1, [], "no longer has the sub-agent 'clerk'"),
        (0, [refund_in_euros], r"no longer fit the tool 'refund' \(\$.euros"),
    ],
)
async def test_a_pending_call_that_no_longer_fits_says_what_changed_and_is_kept(
    sqlite, depth, tools, change
):
    till = Till()
    before = above(till.agent(), "desk") if depth else till.agent("desk")
    left, request = await leave_asking(sqlite, before)
    after = scripted("", "done", name="desk", tools=tools)
    async with open_runtime(store=sqlite, agents=[after]) as runtime:
        await runtime.approvals.approve(request.id)
        assert await runtime.resume() == []
        with pytest.raises(AgentChanged, match=change):
            await (await runtime.get_run(left.id)).wait()
    async with open_runtime(store=sqlite, agents=[before]) as runtime:
        [run] = await runtime.resume()
        assert ((await run.wait()).termination, till.paid) == ("completed", [500])


async def test_new_instructions_a_new_model_and_other_tools_resume_and_a_denial_frees_a_misfit(
    sqlite,
):
    left, request = await leave_asking(sqlite, Till().agent("desk"))
    after = Agent(ScriptedModel(["", "new"]), name="desk", instructions="Be new.", tools=[add])
    async with open_runtime(store=sqlite, agents=[after]) as runtime:
        await runtime.approvals.deny(request.id)
        assert (await (await runtime.get_run(left.id)).wait()).output == "new"
    [asked] = after.model.requests
    assert (asked.instructions, [spec.name for spec in asked.tools]) == ("Be new.", ["add"])


@pytest.mark.parametrize(
    ("damage", "why"),
    [
        (
            "UPDATE journal SET record = replace(record, ':effect:', ':x:') WHERE step_seq = 3",
            "does not replay",
        ),
        (  # As if a kernel with other rules had written it.
            """UPDATE journal SET record = replace(record, '"observations":[',
            '"observations":[{"kind":"signals_pending","count":1},') WHERE step_seq = 3""",
            "does not replay",
        ),
        ("DELETE FROM journal WHERE step_seq = 2", "has a damaged record"),
    ],
)
async def test_a_session_that_does_not_replay_is_set_aside_and_the_others_go_on(
    sqlite, caplog, damage, why
):
    gate = Gate()
    agent = gate.agent()
    async with open_runtime(store=sqlite, grace=0) as runtime:
        _, sound = [await runtime.session(agent, id=id).start("go") for id in ("broken", "sound")]
        await gate.entered(2)
    with connect(sqlite) as db:
        broken = "session = (SELECT number FROM sessions WHERE name = char(10) || 'broken')"
        db.execute("DELETE FROM checkpoints")  # As a crash would have left it.
        db.execute(f"{damage} AND {broken}")
        journal = db.execute(f"SELECT * FROM journal WHERE {broken}").fetchall()

    async with open_runtime(store=sqlite, agents=[agent]) as runtime:
        [run] = await runtime.resume()
        assert (run, (await run.wait()).output) == (sound, "done")
        assert f"'broken' {why}" in caplog.text
        session = runtime.session(agent, id="broken")
        with pytest.raises(StoreError, match=why):
            await session.run("hello?")
        assert (await session.history())[0].text == "go"
    with connect(sqlite) as db:
        assert db.execute(f"SELECT * FROM journal WHERE {broken}").fetchall() == journal


async def test_two_hundred_sessions_start_on_a_new_file_while_another_holds_its_lock(
    mock_clock, sqlite
):
    agent = scripted(Call("add", a=1, b=1), "done", tools=[add])

    async def release_once_it_blocks(db):
        # The only deadline is the pause before a retry.
        while trio.lowlevel.current_statistics().seconds_to_next_deadline == math.inf:
            await trio.testing.wait_all_tasks_blocked(0.01)
        db.execute("ROLLBACK")
        mock_clock.jump(1)

    with connect(sqlite) as db:
        async with trio.open_nursery() as nursery:
            db.execute("BEGIN EXCLUSIVE")
            nursery.start_soon(release_once_it_blocks, db)
            async with open_runtime(store=sqlite) as runtime, trio.open_nursery() as senders:
                db.execute("BEGIN IMMEDIATE")
                senders.start_soon(release_once_it_blocks, db)
                for number in range(200):
                    senders.start_soon(runtime.session(agent, id=str(number)).run, "go")
        assert db.execute("SELECT count(*) FROM runs WHERE result NOT NULL").fetchone() == (200,)
        assert db.execute("SELECT count(*) FROM messages").fetchone() == (800,)
        ledger = db.execute(
            "SELECT json_extract(entry, '$.phase'), count(*) FROM ledger GROUP BY 1"
        ).fetchall()
    assert ledger == [("committed", 200), ("intent", 200)]


async def test_two_runtimes_on_one_file_take_turns_with_a_session(sqlite):
    agent = scripted("one", "two", "three")
    async with open_runtime(store=sqlite) as first, open_runtime(store=sqlite) as second:
        sessions = [runtime.session(agent, id="s") for runtime in (first, second, first)]
        assert [(await s.run("go")).output for s in sessions] == ["one", "two", "three"]


async def test_a_run_that_another_runtime_queued_is_awaited_behind_the_live_one(sqlite):
    agent = Till().agent()
    async with open_runtime(store=sqlite, agents=[agent]) as first:
        await first.session(agent, id="s").start("a")
        request = await first.approvals.next()
        async with open_runtime(store=sqlite) as second:
            queued = await second.session(agent, id="s").start("b")

        async def approve_once_idle():
            await trio.testing.wait_all_tasks_blocked(0.1)
            await first.approvals.approve(request.id)

        async with trio.open_nursery() as nursery:
            nursery.start_soon(approve_once_idle)
            assert (await (await first.get_run(queued.id)).wait()).output == "again"


async def test_a_session_resumes_itself_and_no_other(sqlite):
    till = Till()
    clerk = till.agent()
    left, request = await leave_asking(sqlite, clerk, id="mine")
    await leave_asking(sqlite, clerk, id="other")

    async with open_runtime(store=sqlite) as runtime:
        session = runtime.session(clerk, id="mine")
        [run] = await session.resume()
        assert (run.id, runtime.statistics().sessions) == (left.id, 1)
        await runtime.approvals.approve(request.id)
        assert ((await run.wait()).output, till.paid) == ("done", [500])
        assert await session.resume() == []


async def test_a_long_conversation_that_is_kept_loaded_sees_another_runtimes_turn(sqlite):
    agent = scripted(*(f"reply {number}" for number in range(23)))
    async with open_runtime(store=sqlite) as first, open_runtime(store=sqlite) as second:
        here, there = first.session(agent, id="s"), second.session(agent, id="s")
        for _ in range(20):
            await here.run("go on")
        assert (await there.run("go on")).output == "reply 20"
        assert (await here.run("go on")).output == "reply 21"
        assert (await here.run("go on")).output == "reply 22"


async def test_g4_an_acknowledged_interrupt_holds_though_no_ending_was_stored(sqlite):
    till = Till()
    clerk = till.agent()
    left, _ = await leave_asking(sqlite, clerk)
    with refusing_steps(sqlite):
        async with open_runtime(store=sqlite) as runtime:
            await runtime.session(clerk, id="s").start("Stop!", if_busy="interrupt")

    async with open_runtime(store=sqlite, agents=[clerk], approve=lambda _: True) as runtime:
        first, second = await runtime.resume()
        assert (first, (await first.wait()).cancel_reason) == (left, "user")
        assert ((await second.wait()).output, till.paid) == ("done", [])


@pytest.mark.parametrize("whom", ["root", "child"])
async def test_a_cancel_that_the_store_refused_holds_when_the_tree_wakes(sqlite, whom):
    till = Till()
    desk = above(till.agent())
    async with open_runtime(store=sqlite, agents=[desk]) as runtime:
        root = await runtime.session(desk).start("go")
        request = await runtime.approvals.next()
        run = root if whom == "root" else root.children[0]
        with refusing_steps(sqlite), pytest.raises(StoreError):
            await run.cancel()
        with pytest.raises(ApprovalClosed):
            await runtime.approvals.approve(request.id)
        assert ((await run.wait()).cancel_reason, till.paid) == ("user", [])


async def test_a_run_that_timed_out_while_nothing_ran_cannot_be_approved(sqlite, monkeypatch):
    desk = above(Till().agent())
    _, request = await leave_asking(sqlite, desk, timeout=1000)
    later(monkeypatch, 2000)
    async with open_runtime(store=sqlite, agents=[desk]) as runtime:
        with pytest.raises(ApprovalClosed):
            await runtime.approvals.approve(request.id)


async def test_g3_a_woken_run_does_not_get_the_context_variables_of_whoever_wakes_it(sqlite):
    user = ContextVar("user")

    @tool(approval="required")
    async def whoami() -> str:
        return user.get()

    clerk = scripted(Call("whoami"), "done", tools=[whoami])
    left, request = await leave_asking(sqlite, clerk)
    user.set("the service")
    async with open_runtime(store=sqlite, agents=[clerk]) as runtime:
        user.set("an administrator")
        await runtime.approvals.approve(request.id)
        await (await runtime.get_run(left.id)).wait()
        [result] = await results(runtime.session(clerk, id="s"))
    assert result.text == "the service"


async def test_g3_a_run_that_would_resume_with_a_namesakes_tools_is_refused(sqlite):
    staff = scripted("done", tools=[add, Till().refund])
    async with open_runtime(store=sqlite, agents=[staff]) as runtime:
        with pytest.raises(ValueError, match="would gain the tool 'refund'"):
            await runtime.session(scripted("done", tools=[add])).start("go")
        rebuilt = scripted("done", tools=[add, Till().refund])
        assert (await runtime.session(rebuilt).run("go")).output == "done"
