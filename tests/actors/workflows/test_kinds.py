"""What each kind of node does, and what its agent is told."""

import json
from typing import Literal

import pytest
import trio
from attrs import frozen

from greenroom import RunNotCompleted, Termination
from greenroom.workflows import Classify, Reduce, Repeat, Spawn, Tournament, Workflow
from support.agents import above, results, scripted
from support.workflows import answering, echo, fated, run, statuses, tasks_of


@frozen
class Plan:
    title: str
    steps: list[str]


PLAN = Plan("Tea", ["boil", "pour"])


def planner():
    fenced = '```json\n{"title": "Tea", "steps": ["boil", "pour"]}\n```'
    return answering(lambda _: fenced, "planner", output_type=Plan)


async def test_a_task_uses_the_input_and_typed_outputs():
    outcome = await run(
        Spawn("say", echo(), '{input}: {plan.title}, {plan.steps.1}, {{plan}} {"a": 1}'),
        Spawn("plan", planner()),
    )
    assert outcome.output == outcome.text == 'the input: Tea, pour, {plan} {"a": 1}'
    assert outcome.nodes["plan"].output == PLAN
    assert outcome.usage.model_calls == 2


async def test_an_output_is_never_read_as_a_task():
    outcome = await run(Spawn("a", echo()), Spawn("b", echo(), "<{a}>"), input="{a} {input}")
    assert outcome.output == "<{a} {input}>"


async def test_a_dependency_with_no_place_in_the_task_follows_it():
    outcome = await run(Spawn("a", echo(), "one"), Spawn("b", echo(), "two", depends_on="a"))
    assert outcome.output == "two\n\n## a\none"


async def test_several_final_nodes_give_a_dict_unless_one_is_named():
    nodes = Spawn("plan", planner()), Spawn("b", echo(), "two")
    assert (await run(*nodes)).output == {"plan": PLAN, "b": "two"}
    assert (await run(*nodes, output="plan")).output == PLAN


@pytest.mark.parametrize("mebibytes", [17, 100_000])
async def test_a_task_past_the_limit_fails_its_node(mebibytes):
    outcome = await run(Spawn("a", echo(), "{input}" * mebibytes), input="x" * 2**20)
    assert "the limit of 16,777,216" in outcome.nodes["a"].error


async def test_a_missing_field_fails_its_node():
    outcome = await run(Spawn("a", echo(), '{"x": 1}'), Spawn("b", echo(), "{a.y}"))
    assert statuses(outcome) == {"a": "completed", "b": "failed"}
    with pytest.raises(RunNotCompleted, match=r"Node 'b'.* 'a' has no field 'y'"):
        _ = outcome.output


@pytest.mark.parametrize(
    ("over", "input", "expected"),
    [
        (["a", {"n": 1}], "", ["a!", '{"n":1}!']),
        ([], "", []),
        ("input", '["a", 2]', ["a!", "2!"]),
        ("input", "a\r\n\r\n b \r\n", ["a!", "b!"]),
        ("plan.steps", "", ["boil!", "pour!"]),
    ],
)
async def test_a_fan_out(over, input, expected):
    nodes = Spawn("plan", planner()), Spawn("each", echo(), "{item}!", over=over)
    assert (await run(*nodes, input=input, output="each")).output == expected


@pytest.mark.parametrize("input", ['{"a": 1}', '["a", "b"'])
async def test_a_fan_out_over_what_is_no_list_fails(input):
    outcome = await run(Spawn("each", echo(), over="input"), input=input)
    assert "not a JSON array" in outcome.nodes["each"].error


async def test_fan_outs_keep_their_order_and_feed_one_another():
    async def titles_of(plans: list[Plan]):
        await trio.lowlevel.checkpoint()
        return [plan.title for plan in plans]

    outcome = await run(
        Spawn("plans", planner(), over=["x", "y"]),
        Spawn("titles", echo(), "{item.title}", over="plans"),
        Spawn("steps", echo(), over="plans.steps"),
        Spawn("all", echo(), "{titles}"),
        Reduce("names", titles_of),
    )
    assert outcome.output == {
        "steps": ["boil", "pour", "boil", "pour"],
        "all": "[1] Tea\n\n[2] Tea",
        "names": ["Tea", "Tea"],
    }


async def test_a_fan_out_with_a_failed_item_keeps_the_others():
    outcome = await run(Spawn("each", fated(), over=["ok a", "fail b", "ok c"]))
    node = outcome.nodes["each"]
    assert (node.status, node.output) == ("completed_partial", ["a", "c"])
    assert "1 of its 3 items" in node.error and "The key is wrong" in node.error
    assert outcome.termination is Termination.ERROR


def counter(suffix=lambda n: ""):
    def count(task):
        n = int(task.split()[0].strip("<>") or 0) + 1
        return f"{n}{suffix(n)}"

    return answering(count)


async def test_a_loop_stops_at_its_cap():
    assert (await run(Repeat("l", counter(), "<{previous}>", max_iters=4))).output == "4"


async def test_a_loop_stops_at_its_last_line():
    agent = counter(lambda n: "\n**Done.**" if n == 3 else " is not DONE")
    outcome = await run(Repeat("l", agent, "<{previous}>", max_iters=9, until="DONE"))
    assert outcome.output == "3"
    assert tasks_of(agent)[0].endswith("says only DONE")


async def test_a_loop_that_only_says_it_is_done_keeps_its_draft():
    agent = answering(lambda task: "DONE" if "## previous\ndraft" in task else "draft")
    assert (await run(Repeat("l", agent, max_iters=9, until="DONE"))).output == "draft"


async def test_a_loop_stops_when_its_function_says_so():
    agent = answering(lambda task: str(int(task.strip("<>") or 0) + 1), output_type=int)
    outcome = await run(Repeat("l", agent, "<{previous}>", max_iters=9, until=lambda n: n == 3))
    assert (outcome.output, outcome.usage.model_calls) == (3, 3)


async def test_a_loop_stops_on_loop_continue():
    agent = answering(lambda task: json.dumps({"loop_continue": "previous" not in task}))
    assert (await run(Repeat("l", agent, max_iters=9))).usage.model_calls == 2


async def test_a_loop_stops_on_any_other_ending():
    outcome = await run(Repeat("l", fated(), "limit x", max_iters=9))
    assert (outcome.termination, outcome.usage.model_calls) == (Termination.MAX_TURNS, 2)


def desk(classifier):
    return (
        Classify("triage", classifier, branches={"billing": "refund", "tech": ["debug"]}),
        Spawn("refund", echo(), "refunded"),
        Spawn("debug", echo(), "debugged"),
        Spawn("deploy", echo(), "{debug}"),
        Spawn("reply", echo(), "Say", depends_on=["refund", "deploy"]),
    )


@pytest.mark.parametrize(
    "reply", ["billing", "**Billing**.", "It is not tech.\nLabel: billing", '{"a": "billing"}']
)
async def test_the_branches_that_are_not_chosen_are_skipped_and_their_join_runs(reply):
    outcome = await run(*desk(answering(lambda _: reply)))
    assert statuses(outcome) == {
        "triage": "completed",
        "refund": "completed",
        "debug": "skipped",
        "deploy": "skipped",
        "reply": "completed",
    }
    assert outcome.nodes["triage"].output == "billing"
    assert outcome.output.startswith("Say\n\n## refund\nrefunded")


@pytest.mark.parametrize("reply", ["This is not billing", "billing\ntech", ""])
async def test_a_classifier_that_gives_no_one_label_fails(reply):
    outcome = await run(*desk(answering(lambda _: reply)))
    assert set(statuses(outcome).values()) == {"failed", "skipped_upstream_failed"}
    assert "'triage'" in str(outcome.error) and "billing, tech" in str(outcome.error)


async def test_the_chosen_branch_is_the_result():
    classifier = answering(lambda _: '"tech"', output_type=Literal["billing", "tech"])
    assert (await run(*desk(classifier)[:3])).output.startswith("debugged")


def by_length():
    def judge(task):
        left, right = (task.split(f"## {side}\n")[1].split()[0] for side in ("left", "right"))
        return "The longer wins.\nWinner: " + ("left" if len(left) > len(right) else "right")

    return answering(judge, "judge")


async def test_neighbours_pair_and_an_odd_last_entry_gets_a_bye():
    judge = by_length()
    outcome = await run(Tournament("t", judge, "Length", over=["a", "bbb", "cc", "d", "eeee"]))
    assert outcome.output == "eeee"
    pairs = sorted(tuple(task.split("\n")[3:7:3]) for task in tasks_of(judge))
    assert pairs == [("a", "bbb"), ("bbb", "cc"), ("bbb", "eeee"), ("cc", "d")]


async def test_failed_entrants_leave_a_tournament():
    tasks = ["ok a", "fail longest", "ok bb"]
    own = await run(Tournament("t", by_length(), entrants=tasks, entrant=fated()))
    fed = await run(Spawn("e", fated(), over=tasks), Tournament("t", by_length(), over="e"))
    assert own.output == fed.output == "bb"


@pytest.mark.parametrize("others", [1, 2])
async def test_an_entrant_whose_failure_is_propagated_fails_the_tournament(others):
    tasks = [*["ok a"] * others, "fail last"]
    node = Tournament("t", by_length(), entrants=tasks, entrant=fated(), on_failure="propagate")
    outcome = await run(node, concurrency=1)
    assert (outcome.termination, statuses(outcome)) == ("error", {"t": "failed"})
    assert outcome.nodes["t"].termination == "error"


async def test_a_judge_that_names_no_winner_fails_the_tournament():
    outcome = await run(Tournament("t", answering(lambda _: "Both are right."), over=["a", "b"]))
    assert statuses(outcome) == {"t": "failed"}


async def test_a_reducer_gets_typed_outputs_by_name_and_gives_its_own():
    def extend(input, plan, **others) -> Plan:
        return Plan(input, [*plan.steps, *others.values()])

    outcome = await run(
        Spawn("plan", planner()),
        Spawn("last-step", echo(), "drink"),
        Reduce("longer", extend, depends_on="last-step"),
        Spawn("say", echo(), "{longer.steps.2}"),
    )
    assert outcome.nodes["longer"].output == Plan("the input", ["boil", "pour", "drink"])
    assert (outcome.output, outcome.usage.model_calls) == ("drink", 3)


def raises():
    raise KeyError("a private detail")


def lies() -> int:
    return "many"


@pytest.mark.parametrize(
    ("reducer", "told"), [(raises, "KeyError"), (lies, "`int`"), (lambda: object(), "JSON")]
)
async def test_a_reducer_that_goes_wrong_fails_only_its_node(reducer, told):
    outcome = await run(Reduce("r", reducer), Spawn("other", echo()))
    assert statuses(outcome) == {"r": "failed", "other": "completed"}
    assert told in outcome.nodes["r"].error and "private" not in outcome.nodes["r"].error


async def test_a_workflow_is_a_node_of_another():
    inner = Workflow("inner", [Spawn("plan", planner())])
    outcome = await run(Spawn("nested", inner), Reduce("title", lambda nested: nested.title))
    assert outcome.output == "Tea"


async def test_a_workflow_is_a_tool(autojump_clock, runtime):
    flow = Workflow("flow", [Spawn("a", echo()), Spawn("b", echo(), "{a}!")])
    session = runtime.session(above(flow))
    outcome = await session.run("Go.")
    assert [each.text for each in await results(session)] == ["task 0!"]
    assert (outcome.usage.model_calls, outcome.nodes) == (4, {})


async def test_agents_that_share_a_name_stay_apart():
    outcome = await run(Spawn("a", scripted("one")), Spawn("b", scripted("two")))
    assert outcome.output == {"a": "one", "b": "two"}


def test_it_runs_by_itself():
    assert Workflow("flow", [Spawn("a", echo())]).run_sync("Hello").output == "Hello"


async def test_a_range_is_a_list_unless_it_is_too_long():
    assert (await run(Spawn("each", echo(), over=range(2)))).output == ["0", "1"]
    with pytest.raises(ValueError, match="over 100,000 items"):
        Spawn("each", echo(), over=range(10**30))
