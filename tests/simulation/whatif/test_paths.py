"""The critical path and the graph of steps."""

from pytest import approx

from greenroom import Agent
from greenroom.simulation import Call, Distribution, ModelProfile, ScriptedModel, WhatIf
from greenroom.workflows import Reduce, Spawn, Workflow


def taking(seconds, name="worker"):
    return Agent(ScriptedModel(["ok"], latency=seconds), name=name)


def figures_of(agent, arrivals=5, **options):
    return WhatIf(agent, "Hello", rate=1, **options).run(arrivals=arrivals)["baseline"]


def path_of(figures):
    assert sum(part.seconds for part in figures.critical_path) == approx(figures.time.mean)
    return {part.step: round(part.seconds, 6) for part in figures.critical_path}


def graph_of(figures):
    return {n.name: [figures.graph[need].name for need in n.needs] for n in figures.graph}


def test_only_the_slower_branch_is_on_the_path():
    flow = Workflow(
        "flow",
        [
            Spawn("last", taking(1, "d"), depends_on=["quick", "slow"]),
            Spawn("first", taking(2, "a")),
            Spawn("quick", taking(3, "b"), depends_on=["first"]),
            Spawn("slow", taking(5, "c"), depends_on=["first"]),
        ],
    )
    figures = figures_of(flow)
    assert path_of(figures) == {"slow": 5, "first": 2, "last": 1}
    assert graph_of(figures) == {
        "flow": [],
        "first": ["flow"],
        "quick": ["first"],
        "slow": ["first"],
        "last": ["quick", "slow"],
    }
    assert {n.name: n.share for n in figures.graph}["slow"] == approx(5 / 8)


def test_of_two_that_end_together_the_one_that_was_awaited_is_on_the_path():
    short = taking(2)
    nodes = [
        Spawn("bystander", short),
        Spawn("awaited", short),
        Spawn("other", short),
        Reduce("between", lambda awaited: awaited),
        Spawn("last", taking(5, "long"), "{between}"),
    ]
    assert path_of(figures_of(Workflow("flow", nodes), 20)) == {"last": 5, "awaited": 2}


def test_a_fan_out_takes_as_long_as_its_slowest_item():
    flow = Workflow("flow", [Spawn("each", taking(0), over=["a", "b", "c"])])
    models = {"scripted": ModelProfile(latency=Distribution.uniform(0, 4))}
    assert path_of(figures_of(flow, 100, models=models)) == {"each": approx(3, rel=0.1)}


def test_a_path_through_queues_in_a_fan_out_has_no_gaps():
    flow = Workflow("flow", [Spawn("each", taking(0), over=list("abcde"))])
    models = {"scripted": ModelProfile(latency=Distribution.exponential(0.5), max_concurrency=3)}
    figures = figures_of(flow, 20, models=models)
    assert {(part.kind, part.phase) for part in figures.critical_path} == {
        ("model", "work"),
        ("model", "queue"),
    }
    assert sum(part.share for part in figures.critical_path) == approx(1)


def test_sub_agents_workflows_as_tools_and_handoffs_are_steps():
    flow = Workflow("flow", [Spawn("node", taking(4))])
    script = [Call("flow", task="Go"), Call("transfer_to_closer")]
    closer = Agent("openai:gpt-5-mini", name="closer")
    lead = Agent(
        ScriptedModel(script, latency=1), name="lead", tools=[flow.as_tool()], handoffs=[closer]
    )
    figures = figures_of(lead, models={"closer": ModelProfile(reply="Bye", latency=3)})
    assert path_of(figures) == {"flow > node": 4, "closer": 3, "lead": 2}
    assert graph_of(figures) == {"lead": [], "flow": ["lead"], "node": ["flow"], "closer": ["lead"]}
