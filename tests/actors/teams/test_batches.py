"""`runtime.map`."""

import itertools
from contextlib import suppress
from dataclasses import dataclass

import pytest
import trio

from greenroom import Agent, Context, Limits, ModelError, open_runtime
from greenroom.simulation import Call, FunctionModel, cancel_everywhere, crash_everywhere
from greenroom.workflows import Spawn, Workflow
from support.agents import Gate, Till, add, live_tasks, scripted


class Shouter:
    """An agent that repeats its prompt in capitals, or raises the error that is set for it."""

    def __init__(self, latency=0):
        self.asked = []
        self.errors = {}
        self.busy = self.busiest = 0
        self._latency = latency
        self.agent = Agent(FunctionModel(self._reply, retries=0), name="shouter")

    async def _reply(self, request):
        prompt = request.messages[-1].text
        self.asked.append(prompt)
        self.busy += 1
        self.busiest = max(self.busiest, self.busy)
        try:
            await trio.sleep(self._latency)
        finally:
            self.busy -= 1
        if kind := self.errors.get(prompt):
            raise ModelError("No.", kind=kind)
        return prompt.upper()


async def run_all(runtime, agent, items, **options):
    async with runtime.map(agent, items, **options) as batch:
        return sorted([result async for result in batch], key=lambda result: result.index)


def words(count):
    return [f"w{number}" for number in range(count)]


async def test_each_item_gets_its_outcome_and_progress_counts_them(runtime, autojump_clock):
    shouter = Shouter(latency=1)
    shouter.errors["w3"] = "bad_request"
    async with runtime.map(shouter.agent, words(20), concurrency=4) as batch:
        results = {result.item: (result, batch.progress.done) async for result in batch}
    assert [done for _, done in results.values()] == list(range(1, 21))
    assert (results["w7"][0].outcome.output, results["w7"][0].index) == ("W7", 7)
    assert [item for item, (result, _) in results.items() if not result.completed] == ["w3"]
    assert shouter.busiest == 4
    assert batch.progress.usage.model_calls == 20
    assert str(batch.progress).startswith("20 of 20 done (1 failed, 0 skipped)")


@pytest.mark.parametrize("is_async", [False, True])
async def test_an_endless_input_is_read_only_as_results_are_taken(
    runtime, autojump_clock, is_async
):
    read, closed = [], []

    def rows():
        for number in itertools.count():
            read.append(number)
            yield f"w{number}"

    async def arriving():
        try:
            for row in rows():
                yield row
        finally:
            closed.append(True)

    async with runtime.map(
        Shouter().agent, arriving() if is_async else rows(), concurrency=3
    ) as batch:
        await trio.sleep(60)
        assert len(read) == 3
        await anext(batch)
        await trio.sleep(60)
        assert (len(read), batch.progress.total) == (4, None)
    assert closed == [True] * is_async


@pytest.mark.parametrize("way", ["break", "raise", "deadline"])
async def test_leaving_stops_everything_and_the_next_pass_finishes(runtime, autojump_clock, way):
    gate, before = Gate(cleanup=1), live_tasks()
    agent = gate.agent()
    with trio.move_on_after(5), pytest.raises(KeyError) if way == "raise" else trio.CancelScope():
        async with runtime.map(agent, words(5), name="job", concurrency=3):
            await gate.entered(3)
            if way == "raise":
                raise KeyError
            await trio.sleep(10 if way == "deadline" else 0)
    assert (gate.inside, runtime.statistics().runs) == (0, 0)
    await trio.testing.wait_all_tasks_blocked()
    assert live_tasks() == before

    gate.open()
    results = await run_all(runtime, agent, words(5), name="job")
    assert [(r.outcome.output, r.skipped) for r in results] == [("done", False)] * 5
    assert gate.entries == 5, "a call that had started was made again"


async def test_a_second_pass_pays_only_for_what_is_new(durable):
    shouter = Shouter()
    async with open_runtime(store=durable) as runtime:
        await run_all(runtime, shouter.agent, words(3), name="job")
    async with open_runtime(store=durable) as runtime:
        results = await run_all(runtime, shouter.agent, words(5), name="job")
        assert [(r.outcome.output, r.skipped) for r in results] == [
            (f"W{number}", number < 3) for number in range(5)
        ]
        assert sorted(shouter.asked) == words(5)
        for view, name in ((runtime, "other"), (runtime, None), (runtime.for_tenant("a"), "job")):
            assert not (await run_all(view, shouter.agent, words(1), name=name))[0].skipped


async def test_keys_let_items_move_and_typed_outputs_come_back(runtime, autojump_clock):
    @dataclass
    class Score:
        stars: int

    agent = Agent(FunctionModel(lambda request: '{"stars": 4}'), output_type=Score)
    rows = [{"id": id, "text": "fine"} for id in (7, "a/b", "x" * 500, "new\nline", "")]
    options = {"name": "job", "key": lambda row: row["id"], "prompt": lambda row: row["text"]}
    first = await run_all(runtime, agent, rows, **options)
    second = await run_all(runtime, agent, rows[::-1], **options)
    assert [r.session_id for r in first] == [r.session_id for r in second[::-1]]
    assert first[0].session_id == "job/7"
    assert [(r.outcome.output, r.skipped) for r in second] == [(Score(4), True)] * 5
    assert len(agent.model.requests) == 5


async def test_a_workflow_can_be_mapped_under_a_budget(runtime, autojump_clock):
    shouter, budget = Shouter(), runtime.budget("job")
    await budget.set(tokens=1000)
    workflow = Workflow("shout", [Spawn("loud", shouter.agent, "say {input}")])
    for skipped in (False, True):
        results = await run_all(runtime, workflow, ["a", "b"], name="job", budget=budget)
        assert [(r.outcome.output, r.skipped) for r in results] == [
            ("SAY A", skipped),
            ("SAY B", skipped),
        ]
    assert (await budget.status()).spent_tokens == sum(r.outcome.usage.tokens for r in results) > 0


async def test_a_changed_item_is_refused_and_not_skipped(runtime, autojump_clock):
    agent = Shouter().agent
    await run_all(runtime, agent, ["a", "b"], name="job")
    with pytest.raises(ValueError, match="'job/1' has been run with another prompt"):
        await run_all(runtime, agent, ["a", "c"], name="job")
    with pytest.raises(ValueError, match="by agent 'shouter'"):
        await run_all(runtime, scripted("hi"), ["a"], name="job")
    with pytest.raises(ValueError, match="another prompt"):
        await run_all(runtime, agent, ["a", "b"], key=lambda item: "same")


async def test_failed_items_are_tried_again_only_on_request(runtime, autojump_clock):
    shouter = Shouter()
    shouter.errors["w1"] = "server"
    for retry_failed, calls in ((False, 3), (False, 3), (True, 4)):
        results = await run_all(
            runtime, shouter.agent, words(3), name="job", retry_failed=retry_failed
        )
        assert ([r.completed for r in results], len(shouter.asked)) == ([True, False, True], calls)
    shouter.errors.clear()
    for _ in range(2):
        results = await run_all(runtime, shouter.agent, words(3), name="job", retry_failed=True)
        assert (results[1].outcome.output, len(shouter.asked)) == ("W1", 5)


@pytest.mark.parametrize(
    ("kind", "calls_first", "is_fresh"),
    [("server", False, True), ("server", True, True), ("auth", False, True), ("auth", True, False)],
)
async def test_a_retry_begins_afresh_unless_calls_were_interrupted(
    runtime, autojump_clock, kind, calls_first, is_fresh
):
    failure = ModelError("No.", kind=kind)
    replies = [*[Call("add", a=1, b=1)] * calls_first, failure, failure, "done"]

    def reply(request):
        if replies[0] is failure:
            raise replies.pop(0)
        return replies.pop(0)

    agent = Agent(FunctionModel(reply, retries=0), tools=[add])
    options = {"name": "n" * 128, "key": lambda item: "k" * 100, "retry_failed": True}
    for _ in range(2):
        with suppress(ModelError):
            await run_all(runtime, agent, ["go"], **options)
    for skipped in (False, True):
        [result] = await run_all(runtime, agent, ["go"], **options)
        assert (result.outcome.output, result.skipped) == ("done", skipped)
    history = await runtime.session(agent, id=result.session_id).history()
    assert [m.text for m in history] == (
        ["go", "done"] if is_fresh else ["go", "", "2", "go", "go", "done"]
    )


async def test_deleting_the_first_session_forgets_every_attempt(runtime, autojump_clock):
    shouter = Shouter()
    shouter.errors = {"a": "server", "b": "server"}
    for prompt in ("a", "b"):
        for _ in range(2):
            await run_all(runtime, shouter.agent, [prompt], name="job", retry_failed=True)
        with pytest.raises(ValueError, match="'job/0' has been run with another prompt"):
            await run_all(runtime, shouter.agent, ["c"], name="job")
        await runtime.session(shouter.agent, id="job/0").delete()
    assert shouter.asked == ["a", "a", "b", "b"]


@pytest.mark.parametrize(("kind", "most_calls"), [("auth", 5 + 2), ("rate_limit", 5 + 12)])
async def test_a_refused_key_or_quota_stops_it_and_loses_no_item(
    runtime, autojump_clock, kind, most_calls
):
    shouter, seen = Shouter(latency=1), []
    shouter.errors = dict.fromkeys(words(100)[4:], kind)
    with pytest.raises(ModelError, match="run it again under the same name") as stop:
        async with runtime.map(shouter.agent, words(100), name="job", concurrency=2) as batch:
            async for result in batch:
                seen.append(result.item)
    assert stop.value.kind == kind
    assert sorted(seen) == sorted(shouter.asked) and len(seen) <= most_calls
    shouter.errors.clear()
    results = await run_all(runtime, shouter.agent, words(100), name="job")
    assert [(r.completed, r.skipped) for r in results] == [(True, n < 4) for n in range(100)]


async def test_a_refused_key_that_a_sub_agent_propagates_stops_it(runtime, autojump_clock):
    shouter = Shouter()
    shouter.errors["shout"] = "auth"
    child = shouter.agent.as_tool(on_failure="propagate")
    lead = scripted(Call("shouter", task="shout"), tools=[child])
    with pytest.raises(ModelError, match="refuses its key"):
        await run_all(runtime, lead, words(50), concurrency=1)
    assert shouter.asked == ["shout"]


async def test_an_item_that_timed_out_in_the_queue_is_run_again(runtime, autojump_clock):
    agent = scripted("done", latency=10, max_concurrency=1)
    await runtime.session(agent).start("Hold the permit.")
    [first] = await run_all(runtime, agent, ["a"], name="job", timeout=1)
    [second] = await run_all(runtime, agent, ["a"], name="job")
    assert (first.outcome.cancel_reason, second.completed) == ("deadline", True)


async def test_a_failing_input_raises_after_the_items_that_had_begun(runtime, autojump_clock):
    def rows():
        yield from words(2)
        raise OSError("The disk is gone.")

    seen = []
    with pytest.raises(OSError, match="The disk is gone"):
        async with runtime.map(Shouter(latency=1).agent, rows()) as batch:
            async for result in batch:
                seen.append(result.outcome.output)
    assert sorted(seen) == ["W0", "W1"]


@pytest.mark.parametrize("is_left", [False, True])
async def test_a_pass_takes_over_the_runs_that_the_last_left_unfinished(sqlite, is_left):
    till = Till()
    agent = till.agent()
    async with open_runtime(store=sqlite) as runtime:
        run = await runtime.session(agent, id="job/0").start("go", key="attempt 1")
        request = await runtime.approvals.next()
    async with open_runtime(store=sqlite) as runtime:
        async with runtime.map(agent, ["go"], name="job") as batch:
            if is_left:
                while not runtime.statistics().runs:
                    await trio.lowlevel.checkpoint()
            else:
                await runtime.approvals.approve(request.id)
                assert (await anext(batch)).outcome.run_id == run.id
        outcome = await (await runtime.get_run(run.id)).wait()
    assert (outcome.termination, till.paid) == (
        ("user_abort", []) if is_left else ("completed", [500])
    )


async def test_the_options_of_a_run_reach_each_item(runtime, autojump_clock):
    async def look(context: Context) -> str:
        await trio.sleep(context.deps * context.metadata["factor"])
        return "seen"

    agent = scripted(Call("look"), "done", tools=[look])
    options = {"deps": 2, "metadata": {"factor": 3}, "name": "job"}
    for skipped in (False, True):
        [result] = await run_all(runtime, agent, ["a"], timeout=5, **options)
        assert (result.outcome.cancel_reason, result.skipped) == ("deadline", skipped)
    [result] = await run_all(runtime, agent, ["a"], limits=Limits(model_calls=0))
    assert result.outcome.termination == "call_budget"


@pytest.mark.parametrize(
    ("items", "options", "complaint"),
    [
        ("text", {}, "not a str"),
        ({"a": 1}, {}, "not a dict"),
        (7, {}, "not a int"),
        ([{"a": 1}], {}, "prompt=lambda"),
        (["a"], {"prompt": len}, "must be a str"),
        (["a"], {"key": "id"}, "takes a function"),
        (["a"], {"key": lambda item: 1.5}, "a str or an int"),
        (["a"], {"name": "a/b"}, "letters, digits"),
        (["a"], {"concurrency": 0}, "from 1 to 10,000"),
        (["a"], {"retry_failed": "no"}, "True or False"),
        (["a"], {"limit": 3}, "no option 'limit'"),
        (["a"], {"timeout": -1}, "number of seconds"),
    ],
)
async def test_bad_input_is_refused(runtime, autojump_clock, items, options, complaint):
    shouter = Shouter()
    with pytest.raises((TypeError, ValueError), match=complaint):
        await run_all(runtime, shouter.agent, items, **options)
    assert shouter.asked == []


async def test_it_says_how_it_must_be_read(runtime, autojump_clock):
    with pytest.raises(RuntimeError, match="async with"):
        async for _ in runtime.map(Shouter().agent, ["a"]):
            pass
    async with runtime.map(Shouter().agent, ["a"]) as batch:
        pass
    with pytest.raises(RuntimeError, match="async with"):
        await anext(batch)


@pytest.mark.parametrize("sweep", [crash_everywhere, cancel_everywhere])
def test_two_passes_finish_every_item_whatever_strikes_the_first(sweep):
    async def scenario(runtime):
        agent = Shouter(latency=1).agent
        first = await run_all(runtime, agent, words(3), name="job", concurrency=2)
        second = await run_all(runtime, agent, words(3), name="job", concurrency=2)
        assert [r.skipped for r in second] == [r.completed for r in first]
        assert [r.outcome.output for r in second] == ["W0", "W1", "W2"]

    assert sweep(scenario).runs > 20
