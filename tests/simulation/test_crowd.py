"""Random callers and random trees keep the guarantees, and between them use every feature."""

from typing import get_args

import pytest

from greenroom import kernel
from greenroom.simulation import Faults, explore
from support.crowd import scenario

SEEDS = 400

# The trace has events of its own for these.
NOT_NOTED = {"message_added", "tool_gated", "approval_settled", "child_spawned", "run_finished"}
BUILT_IN_TOOLS = {
    *("read_result", "update_plan", "knowledge", "memory", "remember", "skill"),
    *("submit_workflow_nodes", "send_message", "ask_agent", "publish_message"),
}


@pytest.fixture(scope="module")
def events():
    seen = []
    report = explore(
        scenario,
        seeds=SEEDS,
        faults=Faults.typical(),
        invariants=[lambda trace: seen.extend(trace.events)],
    )
    assert report.runs == SEEDS and report.faults > 1000 and report.cut_short == 0
    return seen


def details(events, observation):
    return " ".join({event.detail for event in events if event.subject == observation.kind})


def test_every_observation_of_the_kernel_occurs(events):
    kinds = {observation.kind for observation in get_args(kernel.Observation)}
    assert kinds - {event.subject for event in events if event.kind == "noted"} == NOT_NOTED


def test_every_built_in_tool_succeeds(events):
    ran = {event.subject for event in events if (event.kind, event.status) == ("tool_ended", "ok")}
    assert BUILT_IN_TOOLS - ran == set()


def test_runs_end_in_every_way_but_for_money(events):
    endings = {event.status for event in events if event.kind == "run_ended"}
    assert set(kernel.Termination) - endings == {"cost_budget"}


@pytest.mark.parametrize(
    ("observation", "words"),
    [
        (kernel.SignalDisposed, "(ignore) (observe) (queue) (interrupt) (interrupt_now)"),
        (kernel.CapabilityChanged, "unmounted pinned expired activated deactivated"),
        (kernel.Compressed, " ".join(kernel.Tier)),
        (kernel.RoundPaced, "continue sleep stop"),
        (kernel.RepeatFuseTripped, "deny terminate"),
        (kernel.BudgetExceeded, "subagents rounds max_turns token_budget"),
        (kernel.WorkflowNodeFinished, " ".join(kernel.NodeStatus)),
    ],
)
def test_an_observation_occurs_in_each_of_its_forms(events, observation, words):
    seen = details(events, observation).replace(",", "").replace(":", "").split()
    assert set(words.split()) - set(seen) == set()


@pytest.mark.parametrize(
    "words",
    [
        "who waits for your reply",
        'on the topic "news"',
        "A signal has come",
        "Which of the two entries is better?",
        "Answer with one of these labels",
        "Better That is all",
        "a policy denies it",
        "over its rate limit",
        "n must be",
        "Your reply was cut off",
        "It read a lot.",
        "PASS",
    ],
)
def test_models_are_told_and_say_what_only_one_feature_leads_to(events, words):
    assert any(words in event.detail for event in events)
