"""Settings and signals that are refused, with the name of what is wrong."""

import math

import pytest

from greenroom import EntropyWatch, Loop, Milestone, RepeatFuse, Rounds, SignalPolicy, tool
from support.agents import add
from support.steering import news, steered

TESTS = Milestone("tests", command="pytest")


@pytest.mark.parametrize(
    ("kind", "settings", "named"),
    [
        (RepeatFuse, {"deny_after": 8}, "more than deny_after"),
        (RepeatFuse, {"deny_after": -1}, "deny_after=-1"),
        (EntropyWatch, {"threshold": 1.5}, "threshold=1.5"),
        (EntropyWatch, {"threshold": 0.05}, "no more than the threshold"),
        (Rounds, {"most": 0}, "most=0"),
        (Rounds, {"min_sleep": 9, "max_sleep": 1}, "no more than max_sleep"),
        (Rounds, {"max_sleep": math.nan}, "max_sleep=nan"),
        (Rounds, {"default": "nap"}, "one of 'continue'"),
        (SignalPolicy, {"queue_max": 0}, "queue_max=0"),
        (SignalPolicy, {"ttl": 0}, "ttl=0"),
        (Loop, {"cut_off_retries": 17}, "from 0 to 16"),
        (Loop, {"criteria": "It rhymes."}, "a list"),
        (Loop, {"fuse": None}, "a RepeatFuse"),
        (Loop, {"rounds": 3}, "a Rounds"),
        (Loop, {"milestones": TESTS}, "a list"),
        (Loop, {"milestones": [TESTS, TESTS]}, "a name of its own"),
    ],
)
def test_settings(kind, settings, named):
    with pytest.raises(ValueError, match=named):
        kind(**settings)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({}, "needs one of"),
        ({"command": " "}, "needs one of"),
        ({"command": "pytest", "judge": "openai:m"}, "needs one of"),
        ({"command": ["pytest", 3]}, "command="),
        ({"command": "echo 'open"}, "No closing quotation"),
        ({"command": "true && false"}, "no shell"),
        ({"command": "pytest>log"}, "no shell"),
        ({"command": "echo a#b; false"}, "no shell"),
        ({"check": True}, "a function"),
        ({"check": lambda answer: True}, "context, answer"),
        ({"command": "pytest", "attempts": 0}, "attempts=0"),
        ({"command": "pytest", "when_spent": "retry"}, "one of 'terminate'"),
    ],
)
def test_milestones(settings, named):
    with pytest.raises(ValueError, match=named):
        Milestone("m", **settings)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("sh -c 'a && b'", ("sh", "-c", "a && b")),
        ("grep '|' --label='a (b)'", ("grep", "|", "--label=a (b)")),
        (r"find -exec true \;", ("find", "-exec", "true", ";")),
    ],
)
def test_quoted_operators_are_arguments(command, words):
    assert Milestone("m", command=command).command == words


def test_names_that_do_not_fit_the_agent():
    with pytest.raises(ValueError, match="unlocks 'ad'"):
        steered(tools=[add], loop=Loop(milestones=[Milestone("m", command="x", unlocks=["ad"])]))
    with pytest.raises(ValueError, match="named 'pace'"):
        steered(tools=[tool(add, name="pace")], loop=Loop(rounds=Rounds()))


@pytest.mark.parametrize(
    ("terms", "named"),
    [
        ({"text": " "}, "1 to 2,000 characters"),
        ({"text": "x" * 2001}, "1 to 2,000 characters"),
        ({"text": b"news"}, "must be a str"),
        ({"urgency": "urgent"}, "one of 'low'"),
        ({"source": "x" * 257}, "source="),
        ({"payload": [1]}, "payload must be a dict"),
        ({"payload": {"at": object()}}, "JSON values"),
        ({"payload": {"log": "x" * 70_000}}, "65,536"),
        ({"dedupe_key": 7}, "dedupe_key=7"),
        ({"ttl": -1}, "ttl=-1"),
        ({"deadline": math.inf}, "deadline=inf"),
        ({"directive": "yes"}, "directive="),
        ({"wake": True, "urgency": "low"}, "wake=True"),
    ],
)
async def test_a_bad_signal_is_not_stored(autojump_clock, runtime, terms, named):
    agent = steered("done")
    session = runtime.session(agent)
    with pytest.raises((TypeError, ValueError), match=named):
        await session.signal(**{"text": "News."} | terms)
    await session.run("go")
    assert news(agent) == [[]]


@pytest.mark.parametrize("criteria", ["It rhymes.", [""], [1], ["x"] * 101])
async def test_bad_criteria_start_no_run(autojump_clock, runtime, criteria):
    session = runtime.session(steered("done"))
    with pytest.raises(ValueError, match="criteria="):
        await session.run("go", criteria=criteria)
    assert await session.history() == []
