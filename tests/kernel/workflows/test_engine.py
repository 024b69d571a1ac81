"""The engine alone: any order of answers gives the same ending, and slots go by priority."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from greenroom.kernel import Termination
from greenroom.kernel._codec import decode, encode
from greenroom.kernel._values.endings import NodeOutput
from greenroom.kernel._workflows.documents import read_nodes
from greenroom.kernel._workflows.engine import Engine
from greenroom.kernel._workflows.graph import Graph
from greenroom.kernel._workflows.launches import FunctionLaunch
from greenroom.kernel._workflows.progress import Attempt, Progress
from greenroom.kernel._workflows.ranking import Priorities
from greenroom.kernel._workflows.summary import summarise
from support.dags import behaviour, dags, interpret

TERMINATIONS = {
    "ok": Termination.COMPLETED,
    "fail": Termination.ERROR,
    "limit": Termination.MAX_TURNS,
}


def attempt_of(launch):
    is_function = isinstance(launch, FunctionLaunch)
    fate, word = (launch.function, "reduced") if is_function else behaviour(launch.task)
    return Attempt(NodeOutput(word), TERMINATIONS[fate])


def ending_of(result):
    texts = [output.text for output in result.outputs]
    if not result.has_output:
        return result.status, None
    return result.status, texts if result.is_list else texts[0]


@settings(max_examples=300)
@given(dags(), st.integers(1, 4), st.randoms(use_true_random=False))
def test_it_agrees_with_the_reference_in_any_order_and_across_checkpoints(nodes, slots, random):
    engine = Engine.begin(Graph(nodes=read_nodes(nodes), concurrency=slots), "input")
    running, labels = [], []
    while True:
        running += iter(engine.next_launch, None)
        assert len(running) <= slots
        if not running:
            break
        launch = running.pop(random.randrange(len(running)))
        labels.append(launch.label)
        kept, stored = engine.progress.copy(), encode(engine.progress)
        engine.finish(launch.label, attempt_of(launch))
        assert decode(stored, Progress) == kept
        if random.random() < 0.3:
            engine = Engine(decode(encode(engine.progress), Progress))
    results = summarise(engine.progress).nodes
    assert {result.name: ending_of(result) for result in results} == interpret(nodes)
    assert len(set(labels)) == len(labels)


def order_of(needs, limits=None, **weights):
    """The order in which nodes get the only slot."""
    nodes = [
        {"name": name, "agent": "a", "depends_on": list(deps), "limits": (limits or {}).get(name)}
        for name, deps in needs.items()
    ]
    graph = Graph(nodes=read_nodes(nodes), concurrency=1, priorities=Priorities(**weights))
    engine, order = Engine.begin(graph, ""), ""
    while launch := engine.next_launch():
        order += launch.label
        engine.finish(launch.label, Attempt(NodeOutput("")))
    return order


@pytest.mark.parametrize(
    ("needs", "options", "expected"),
    [
        ({"a": "", "b": "", "c": ""}, {}, "abc"),
        ({"a": "", "b": "", "c": "b", "d": "c"}, {}, "bcad"),
        ({"a": "", "b": "", "c": "b", "d": "c"}, {"critical_path": 0, "fanout": 0}, "abcd"),
        ({"a": "", "b": "", "x": "a", "y": "b", "z": "b"}, {}, "bayzx"),
        ({"a": "", "b": ""}, {"limits": {"a": {"tokens": 500}}}, "ba"),
        # A diamond has three descendants, though four paths lead to them.
        (
            {
                "d": "",
                "e": "d",
                "f": "d",
                "g": "ef",
                "p": "",
                "q": "p",
                "r": "q",
                "s": "p",
                "t": "p",
            },
            {},
            "pdqefstrg",
        ),
    ],
    ids=["ties", "critical path", "age", "descendants", "tokens", "diamond"],
)
def test_the_most_urgent_node_gets_the_slot(needs, options, expected):
    assert order_of(needs, **options) == expected


def test_a_failure_runs_down_a_chain_deeper_than_the_stack():
    nodes = [{"name": f"n{n}", "agent": "a", "depends_on": f"n{n - 1}"} for n in range(1, 5000)]
    engine = Engine.begin(Graph(nodes=read_nodes([{"name": "n0", "agent": "a"}, *nodes])), "")
    engine.finish(engine.next_launch().label, Attempt.refused("No."))
    summary = summarise(engine.progress)
    assert summary.nodes[-1].status == "skipped_upstream_failed"
    assert summary.failure.message == "Node 'n0' did not complete. No."
