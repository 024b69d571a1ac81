"""What is refused before anything runs, and Mermaid."""

import pytest
from attrs import frozen

from greenroom.workflows import (
    Classify,
    Priorities,
    Reduce,
    Repeat,
    Spawn,
    Tournament,
    Workflow,
    submit_workflow_nodes,
)
from support.workflows import echo


@frozen
class Plan:
    title: str


A = echo()
PLAN = Spawn("plan", echo("planner", output_type=Plan))
RING = [Spawn(f"n{n}", A, depends_on=f"n{(n + 1) % 3000}") for n in range(3000)]
TO_PLAN = {"yes": "plan", "no": []}

MISTAKES = {
    "no nodes": list,
    "Two nodes are named 'plan'": lambda: [PLAN, PLAN],
    "'b' depends on 'plna'.*Did you mean 'plan'": lambda: [PLAN, Spawn("b", A, depends_on="plna")],
    "'b' has {plna} in its task.*{{plna}}": lambda: [PLAN, Spawn("b", A, "{plna}")],
    "'b' takes its list from 'plna'": lambda: [PLAN, Spawn("b", A, over="plna.x")],
    "'b' uses plan.titel.*Did you mean 'title'": lambda: [PLAN, Spawn("b", A, "{plan.titel}")],
    "'b' has a reducer with the parameter 'plna'": lambda: [PLAN, Reduce("b", lambda plna: 1)],
    "'b' has a branch to 'plan'": lambda: [Classify("b", A, branches=TO_PLAN)],
    "'b' depends on itself: b needs c needs b": lambda: [
        Spawn("a", A, "{b}"),
        Spawn("b", A, "{c}"),
        Spawn("c", A, "{b}"),
    ],
    r"n5 needs \.\.\. needs n0\.": lambda: RING,
    "'input' has a name that tasks use": lambda: [Spawn("input", A)],
    "'a b' needs a name": lambda: [Spawn("a b", A)],
    "'a' has {item}": lambda: [Spawn("a", A, "{item}")],
    "'a' has {previous}": lambda: [Spawn("a", A, "{previous}")],
    "'a' needs max_iters": lambda: [Repeat("a", A, max_iters=0)],
    "'a' needs two or more branches": lambda: [Classify("a", A, branches={"x": [], "X": []})],
    "'a' needs two or more entrants": lambda: [Tournament("a", A, entrants=["x"])],
    "'a' needs either entrants": lambda: [Tournament("a", A)],
    "'plan' must wait to be chosen": lambda: [
        Classify("a", A, branches=TO_PLAN),
        Spawn("plan", A, dep_policy="optional"),
    ],
    "'a' has a bad dep_policy.*'all_success'": lambda: [Spawn("a", A, dep_policy="all_succes")],
    "'a' is quarantined": lambda: [Spawn("a", A, trust="quarantined", isolation="shared")],
    "'a' has retries, so set its on_failure": lambda: [Spawn("a", A, retries=3)],
    "'a' has an entrant, but": lambda: [Tournament("a", A, over=["x"], entrant=A)],
    "'a' waits for the line 'DONE'": lambda: [
        Repeat("a", echo(output_type=Plan), max_iters=2, until="DONE")
    ],
    "'a' has no option 'after'": lambda: [Spawn("a", A, after="b")],
    "'a' runs an Agent": lambda: [Spawn("a", "openai:gpt-5-mini")],
    "'a' cannot use its reducer": lambda: [Reduce("a", lambda *outputs: 1)],
    "'a'.*mcp_server": lambda: [Spawn("a", A, allowed_kinds=["tools"])],
    "'a'.*no Workspace": lambda: [Spawn("a", A, isolation="worktree")],
    "a list of nodes": lambda: [A],
    "Two agents are named 'echo'": lambda: [
        Spawn("a", echo("lead", tools=[submit_workflow_nodes([echo()])])),
        Spawn("b", A),
    ],
}


@pytest.mark.parametrize("told", MISTAKES)
def test_a_mistake_is_refused_with_its_node_named(told):
    with pytest.raises((TypeError, ValueError), match=told):
        Workflow("flow", MISTAKES[told]())


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"output": "plna"}, "Did you mean 'plan'"),
        ({"concurrency": 0}, "concurrency"),
        ({"concurrency": "2"}, "concurrency"),
        ({"max_nodes": 10**6}, "max_nodes"),
        ({"priorities": {"age": 1}}, "Priorities"),
    ],
)
def test_a_bad_option_is_refused(options, told):
    with pytest.raises((TypeError, ValueError), match=told):
        Workflow("flow", [PLAN], **options)


def test_a_weight_has_a_range():
    with pytest.raises(ValueError, match="age"):
        Priorities(age=-1)


def test_it_prints_as_mermaid():
    flow = Workflow(
        "flow",
        [
            Classify("route", A, branches={'a "b" | <c>': "each", "other": "end"}),
            Spawn("each", A, over="input", trust="quarantined"),
            Repeat("end", A, max_iters=3),
            Tournament("best", A, over="each"),
            Reduce("join", lambda end: end, dep_policy="optional"),
        ],
    )
    assert flow.mermaid().splitlines() == [
        "flowchart TD",
        '    n0{"route<br>echo, classify"}',
        '    n1[["each<br>echo, for each of input, quarantined"]]',
        '    n2(["end<br>echo, up to 3 times"])',
        '    n3{{"best<br>echo, tournament"}}',
        '    n4[/"join<br>reduce"/]',
        '    n0 -->|"a #34;b#34; #124; #60;c#62;"| n1',
        '    n0 -->|"other"| n2',
        '    n1 -->|"accept_partial"| n3',
        '    n2 -.->|"optional"| n4',
    ]


def test_a_workflow_has_no_model():
    assert not hasattr(Workflow("one", [Reduce("only", lambda input: input)]), "model")
