"""Policies, slots, limits and events, in the runtime."""

import pytest
import trio
from hypothesis import given
from trio.testing import MockClock

from greenroom import Agent, Limits, ModelError, RunNotCompleted, Termination, open_runtime
from greenroom.events import ChildRequested, NodeFinished, NodeStarted, RunEnded
from greenroom.simulation import Call, ScriptedModel
from greenroom.workflows import Classify, Reduce, Repeat, Spawn, Tournament, Workflow
from support.agents import Gate, Till, live_tasks, scripted, transcript
from support.dags import dags, interpret
from support.workflows import answering, echo, fated, look, run, statuses, tasks_of

SKIPPED = "skipped_upstream_failed"


@pytest.mark.parametrize(
    ("policy", "after_ok", "after_limit", "after_failure"),
    [
        ("all_success", "completed", SKIPPED, SKIPPED),
        ("accept_partial", "completed", "completed", SKIPPED),
        ("all_terminal", "completed", "completed", "completed"),
        ("optional", "completed", "completed", "completed"),
    ],
)
async def test_each_policy(policy, after_ok, after_limit, after_failure):
    for fate, expected in {"ok": after_ok, "limit": after_limit, "fail": after_failure}.items():
        outcome = await run(
            Spawn("first", fated(), f"{fate} x"),
            Spawn("second", echo(), "{first}", dep_policy=policy),
            Spawn("third", echo(), "{second}"),
        )
        assert outcome.nodes["second"].status == outcome.nodes["third"].status == expected


async def test_a_lenient_node_is_told_what_is_missing(autojump_clock):
    outcome = await run(
        Spawn("slow", fated(latency=5), "fail x"),
        Spawn("eager", echo(), "{slow}", dep_policy="optional"),
        Spawn("patient", echo(), "{slow}", dep_policy="all_terminal"),
        Reduce("seen", lambda slow: slow is None, dep_policy="all_terminal"),
    )
    assert outcome.output == {
        "eager": "(no output: not_started)",
        "patient": "(no output: failed)",
        "seen": True,
    }


async def test_the_error_names_the_node_to_blame_and_keeps_its_kind():
    outcome = await run(Spawn("a", fated(), "fail x"), Spawn("b", echo(), "{a}"))
    assert isinstance(outcome.error, ModelError) and outcome.error.kind == "auth"
    assert "Node 'a'" in str(outcome.error)
    with pytest.raises(RunNotCompleted, match="'b' has no output"):
        _ = outcome.nodes["b"].output


def node_of(entry, worker):
    options = {key: value for key, value in entry.items() if key not in ("kind", "agent")}
    name, task = options.pop("name"), options.pop("task")
    if reducer := options.pop("reducer", None):

        async def reduce():
            return {"ok": "reduced"}[reducer]

        return Reduce(name, reduce, **options)
    kinds = {None: Spawn, "loop": Repeat, "classify": Classify, "tournament": Tournament}
    return kinds[entry.get("kind")](name, worker, task, **options)


@given(dags(most=7))
def test_random_workflows_agree_with_the_reference(nodes):
    worker = fated()
    flow = Workflow("flow", [node_of(entry, worker) for entry in nodes], concurrency=3)
    outcome = trio.run(flow.run, "input", clock=MockClock(autojump_threshold=0))
    expected = interpret(nodes)
    assert statuses(outcome) == {name: status for name, (status, _) in expected.items()}
    for name, (_, output) in expected.items():
        assert output is None or outcome.nodes[name].output == output


@pytest.mark.parametrize(
    "options", [{"concurrency": 3}, {"limits": Limits(concurrent_sub_agents=3)}]
)
async def test_no_more_run_at_once_than_there_are_slots(autojump_clock, options):
    began = trio.current_time()
    await run(Spawn("each", echo(latency=10), over=list("abcdefg")), **options)
    assert trio.current_time() - began == 30


async def test_the_critical_path_goes_first(autojump_clock):
    slow = echo(latency=10)
    singles = [Spawn(name, slow, name) for name in "xyz"]
    chain = [Spawn("a", slow), Spawn("b", slow, "{a}"), Spawn("c", slow, "{b}")]
    began = trio.current_time()
    await run(*singles, *chain, concurrency=2)
    assert trio.current_time() - began == 30


async def test_items_count_against_the_quota():
    agent = echo()
    outcome = await run(Spawn("each", agent, over="input"), input="a\nb\nc", max_nodes=3)
    assert "max_nodes is 3" in outcome.nodes["each"].error
    assert tasks_of(agent) == []


def chain(agent, count):
    later = [Spawn(f"n{n}", agent, f"{{n{n - 1}}}") for n in range(1, count)]
    return [Spawn("n0", agent), *later]


async def test_a_workflow_may_use_all_of_its_model_calls():
    assert (await run(*chain(echo(), 3), limits=Limits(model_calls=3))).output == "the input"


@pytest.mark.parametrize(
    ("limits", "termination"),
    [
        (Limits(model_calls=2), Termination.CALL_BUDGET),
        (Limits(tokens=5), Termination.TOKEN_BUDGET),
        (Limits(seconds=15), Termination.TIMEOUT),
    ],
)
async def test_at_a_limit_nothing_more_starts(autojump_clock, limits, termination):
    outcome = await run(*chain(echo(latency=10), 4), limits=limits)
    assert outcome.termination is termination
    assert list(statuses(outcome).values()) == ["completed", "completed", "not_started", SKIPPED]


async def test_nodes_side_by_side_share_one_budget():
    outcome = await run(Spawn("each", echo(), over=list("abcdef")), limits=Limits(model_calls=4))
    assert (outcome.termination, outcome.usage.model_calls) == (Termination.CALL_BUDGET, 4)
    assert len(outcome.nodes["each"].output) == 4


async def test_nodes_count_as_sub_agents():
    outcome = await run(Spawn("each", echo(), over=list("abcdef")), limits=Limits(sub_agents=4))
    assert outcome.usage.sub_agents == len(outcome.nodes["each"].output) == 4


async def test_a_node_has_limits_of_its_own():
    outcome = await run(Spawn("a", fated(), "limit x", limits=Limits(turns=3)))
    assert (outcome.nodes["a"].termination, outcome.usage.tool_calls) == ("max_turns", 3)


async def test_a_failed_launch_is_retried_if_it_asks_to_be():
    agent = fated()
    await run(Spawn("each", agent, over=["ok a", "fail b"], on_failure="retry", retries=2))
    assert sorted(tasks_of(agent)) == ["fail b"] * 3 + ["ok a"]


async def test_a_propagated_failure_cancels_the_rest(autojump_clock):
    outcome = await run(
        Spawn("vital", fated(), "fail x", on_failure="propagate"),
        *chain(echo(latency=10), 2),
        output="n0",
    )
    assert statuses(outcome) == {"vital": "failed", "n0": "failed", "n1": SKIPPED}
    assert "Node 'vital'" in str(outcome.error)


async def test_nodes_are_watched_as_events(autojump_clock, runtime):
    async def first(a):
        return a[0]

    flow = Workflow("flow", [Spawn("a", echo(), over=["x"]), Reduce("b", first)])
    session = runtime.session(flow)
    async with session.stream("Go.") as stream:
        events = [event async for event in stream]
    about_nodes = (NodeStarted, ChildRequested, NodeFinished)
    started, child, finished, *rest = (e for e in events if isinstance(e, about_nodes))
    assert (started.node, child.call_id) == ("a", "a[0]")
    assert (finished.node, finished.status, finished.text) == ("a", "completed", "[1] x")
    assert [event.kind for event in rest] == ["node_started", "node_finished"]
    assert (await (await runtime.get_run(child.child_id)).wait()).text == "x"
    assert isinstance(events[-1], RunEnded) and events[-1].outcome.nodes["a"].output == ["x"]
    assert all(event.to_json() for event in events)
    assert await transcript(session) == [("user", "Go."), ("assistant", "x")]
    assert (await session.run("Again.")).output == "x"


async def test_a_cancel_leaves_nothing_and_keeps_what_had_finished(autojump_clock, runtime):
    gate, before = Gate(cleanup=3), live_tasks()
    nodes = [Spawn("a", echo()), Spawn("b", gate.agent(), "{a}", over=["x", "y"])]
    started = await runtime.session(Workflow("flow", [*nodes, Spawn("c", echo(), "{b}")])).start(
        "Go."
    )
    await gate.entered(2)
    outcome = await started.cancel()
    assert (outcome.termination, gate.inside) == (Termination.USER_ABORT, 0)
    assert statuses(outcome) == {"a": "completed", "b": "failed", "c": SKIPPED}
    await trio.testing.wait_all_tasks_blocked()
    assert {task.name for task in live_tasks() - before} <= {"model function", "model scripted"}


@pytest.mark.parametrize("on_failure", ["result", "retry", "propagate"])
async def test_one_node_can_be_cancelled_alone(autojump_clock, runtime, on_failure):
    gate = Gate()
    waiter = Spawn("a", gate.agent(), on_failure=on_failure)
    flow = Workflow("flow", [waiter, Spawn("b", echo(latency=5))])
    started = await runtime.session(flow).start("Go.")
    await gate.entered()
    await next(child for child in started.children if child.agent == "waiter").cancel()
    assert statuses(await started.wait()) == {"a": "failed", "b": "completed"}


async def test_a_wait_for_approval_is_not_counted_as_time(autojump_clock, runtime):
    till = Till()
    nodes = [Spawn("pay", till.agent()), Spawn("tell", echo(), "{pay}")]
    started = await runtime.session(Workflow("flow", nodes, limits=Limits(seconds=10))).start("Go.")
    request = await runtime.approvals.next()
    assert request.path == ("flow", "clerk")
    await trio.sleep(3600)
    await runtime.approvals.approve(request.id)
    assert ((await started.wait()).output, till.paid) == ("done", [500])


async def test_doubles_reach_its_agents(autojump_clock):
    flow = Workflow("flow", [Spawn("a", answering(lambda _: "real", "writer"))])
    async with open_runtime(models={"writer": ScriptedModel(["double"])}) as runtime:
        assert (await runtime.session(flow).run("Go.")).output == "double"


async def test_a_double_of_a_tool_never_takes_the_place_of_a_node(autojump_clock):
    looker = scripted(Call("look"), "Seen.", name="look", tools=[look])
    async with open_runtime(tools={"look": lambda: "double", "echo": lambda task: ""}) as runtime:
        assert (await runtime.session(Workflow("a", [Spawn("a", looker)])).run("Go.")).output
        assert looker.model.requests[-1].messages[-1].text == "double"
        with pytest.raises(ValueError, match="Give it a model in models="):
            await runtime.session(Workflow("b", [Spawn("b", echo())])).run("Go.")


async def test_criteria_are_refused_since_nothing_would_read_them():
    workflow = Workflow("flow", [Spawn("only", Agent(ScriptedModel(["Done."])))])
    with pytest.raises(ValueError, match="no model to check criteria"):
        await workflow.run("Go.", criteria=["It rhymes."])
