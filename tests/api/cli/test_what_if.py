import json

import pytest

STUDY = """
print("loading")
clerk = Agent("openai:gpt-5-mini", name="clerk", tools=[refund])
study = WhatIf(
    clerk,
    "Refund order 12",
    rate=0.1,
    models={"clerk": ModelProfile(reply=[Call("refund", order=12), "Done"], latency=2)},
    people=People(response_time=Distribution.exponential(5), count=1),
).versus("two", people=People(count=2))
"""


async def test_it_prints_tables_and_writes_a_page(shell):
    shell.write("desk.py", STUDY)
    result = await shell.run("what-if", "desk.py", "--arrivals", "30", "--html", "desk.html")
    assert result.status == 0 and result.err.startswith("loading\n0%: baseline\n")
    assert result.out.startswith("clerk: 30 arrivals after 3 to warm up, seed 0\n")
    assert "queue for people" in result.out
    assert "queue for people" in (shell.folder / "desk.html").read_text("utf-8")


async def test_two_processes_print_the_same_json(shell):
    shell.write("desk.py", STUDY)
    options = ("--arrivals", "30", "--warm-up", "5", "--seed", "7", "--json")
    first, second = [await shell.run("what-if", "desk.py:study", *options) for _ in range(2)]
    assert first.out == second.out
    forecast = json.loads(first.out)
    assert (forecast["seed"], forecast["warm_up"], len(forecast["configurations"])) == (7, 5, 2)


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        (STUDY, ["--arrivals", "0"], "arrivals=0: give a whole number"),
        (STUDY, ["--html", "nowhere/desk.html"], "there is no folder nowhere"),
        ("study = WhatIf(Agent('openai:big'), 'Hi', rate=1)", [], "which a study never calls"),
    ],
    ids=["arrivals", "folder", "model"],
)
async def test_a_mistake_is_told(shell, source, options, words):
    shell.write("desk.py", source)
    result = await shell.run_forked("what-if", "desk.py", *options)
    assert (result.status, result.out) == (1, "")
    assert words in result.err
