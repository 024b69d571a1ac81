"""Milestones that a function, a command or a model judges."""

import os
import sys

import pytest
import trio

from greenroom import (
    Agent,
    ContextPolicy,
    Limits,
    Loop,
    Milestone,
    RunError,
    ToolError,
    open_runtime,
)
from greenroom.effects import Harness, Workspace
from greenroom.kernel import MilestoneBlocked
from greenroom.simulation import Call, FunctionModel, ScriptedModel
from support.agents import Gate, add, kinds, live_tasks
from support.steering import observed, state_of, steered


def through(*milestones, script=("done",), **options):
    return steered(*script, loop=Loop(milestones=milestones), **options)


def commanded(folder, command, *script, harness=None, **milestone):
    workspace = Workspace(folder, sandbox="workspace_write", allow_advisory=True)
    tests = Milestone("tests", command=command, **milestone)
    return through(tests, script=script or ["done"], tools=[workspace], harness=harness)


async def test_a_function_judges_and_unlocks(autojump_clock, runtime):
    async def has_a_plan(context, answer):
        return context.deps in answer or "Name the plan."

    async def is_three(context, answer):
        return answer == "3"

    agent = through(
        Milestone("plan", check=has_a_plan, unlocks=["add"]),
        Milestone("sum", check=is_three),
        script=[Call("add", a=1, b=2), "Hm.", "Plan B.", Call("add", a=1, b=2), "4", "3"],
        tools=[add],
    )
    session = runtime.session(agent)
    run = await session.start("go", deps="Plan B")
    assert ((await run.wait()).output, await kinds(session)) == ("3", ["failed", "ok"])
    blocked = await observed(run, MilestoneBlocked)
    assert [(each.name, each.reason) for each in blocked] == [
        ("plan", "Name the plan."),
        ("sum", ""),
    ]
    assert "Name the plan." in state_of(agent.model.requests[2])


async def test_a_check_may_be_a_plain_function():
    assert (await through(Milestone("m", check=lambda *_: True)).run("go")).output == "done"


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        (KeyError("private"), "milestone 'm' raised KeyError"),
        (ToolError("The lab is shut."), "The lab is shut."),
        (None, "must return True, False or a reason as text, not NoneType"),
        (1, "not int"),
    ],
)
async def test_a_check_that_gives_no_verdict_is_tried_four_times(
    autojump_clock, runtime, outcome, message
):
    tries = []

    async def check(context, answer):
        tries.append(answer)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    ended = await runtime.session(through(Milestone("m", check=check))).run("go")
    assert (ended.termination, tries, type(ended.error)) == ("error", ["done"] * 4, RunError)
    assert (message in str(ended.error), "private" in str(ended.error)) == (True, False)


async def test_a_cancel_stops_a_check_and_the_session_goes_on(autojump_clock, runtime):
    gate, idle = Gate(cleanup=5), live_tasks()

    async def check(context, answer):
        return bool(await gate.wait())

    session = runtime.session(through(Milestone("m", check=check), script=["one", "two"]))
    run = await session.start("go")
    await gate.entered()
    assert ((await run.cancel()).termination, gate.inside) == ("user_abort", 0)
    await trio.testing.wait_all_tasks_blocked()
    assert live_tasks() == idle
    gate.open()
    assert (await session.run("again")).output == "two"


async def test_a_check_runs_again_after_a_restart(sqlite):
    gate = Gate()

    async def check(context, answer):
        return bool(await gate.wait())

    agent = through(Milestone("m", check=check))
    async with open_runtime(store=sqlite) as runtime:
        await runtime.session(agent).start("go")
        await gate.entered()
    gate.open()
    async with open_runtime(store=sqlite, agents=[agent]) as runtime:
        [run] = await runtime.resume()
        assert ((await run.wait()).output, gate.entries) == ("done", 2)


async def test_a_command_fails_with_its_output_until_the_work_is_done(tmp_path):
    write = Call("write_file", path="proof", content="QED")
    agent = commanded(tmp_path, "cat proof", "Done?", write, "Done.")
    async with open_runtime(approve=lambda _: True) as runtime:
        run = await runtime.session(agent).start("go")
        assert (await run.wait()).output == "Done."
        [blocked] = await observed(run, MilestoneBlocked)
    assert "proof: No such file" in blocked.reason


async def test_the_model_reads_the_end_of_a_long_output(tmp_path):
    agent = commanded(tmp_path, ["sh", "-c", "seq 200000; exit 3"], attempts=1)
    async with open_runtime() as runtime:
        run = await runtime.session(agent).start("go")
        assert (await run.wait()).termination == "milestone_exceeded"
        [blocked] = await observed(run, MilestoneBlocked)
    assert ("3" in blocked.reason.splitlines()[0], "200000" in blocked.reason) == (True, True)


async def test_a_command_that_does_not_exist_never_passes(tmp_path):
    outcome = await commanded(tmp_path, "no-such-program", attempts=1).run("go")
    assert outcome.termination != "completed"


async def test_a_command_that_times_out_fails(tmp_path):
    agent = commanded(tmp_path, "sleep 600", attempts=1, harness=Harness(timeout=0.05))
    assert (await agent.run("go")).termination == "milestone_exceeded"


async def test_a_cancel_ends_the_commands_process(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    agent = commanded(tmp_path, ["sh", "-c", "exec sleep 600 > pipe"])
    async with open_runtime() as runtime:
        run = await runtime.session(agent).start("go")
        pipe = await trio.to_thread.run_sync(os.open, tmp_path / "pipe", os.O_RDONLY)
        await run.cancel()
        os.set_blocking(pipe, False)
        assert os.read(pipe, 1) == b""  # It would raise if the writer were alive.
        os.close(pipe)


async def test_a_dry_run_runs_no_command(tmp_path):
    async with open_runtime() as runtime:
        outcome = await runtime.session(commanded(tmp_path, "touch ran")).run("go", dry_run=True)
    assert (outcome.output, list(tmp_path.iterdir())) == ("done", [])


async def test_a_command_needs_a_workspace(autojump_clock, runtime):
    with pytest.raises(ValueError, match="Give it a Workspace"):
        await runtime.session(through(Milestone("m", command=[sys.executable]))).run("go")


async def test_a_model_judges_at_the_runs_expense_and_unwatched(autojump_clock, runtime):
    def judge(request):
        return "PASS" if "42" in request.messages[0].text else "**Fail**: `n` is missing."

    model = FunctionModel(judge)
    milestone = Milestone("m", judge=model, criteria=["It is right."], evidence=["A number."])
    async with runtime.session(through(milestone, script=["", "42"])).stream("go") as stream:
        events = [event async for event in stream]
    assert (events[-1].outcome.output, events[-1].outcome.usage.model_calls) == ("42", 4)
    assert [event.text for event in events if event.kind == "text_delta"] == ["42"]
    assert (await observed(stream.run, MilestoneBlocked))[0].reason == "`n` is missing."
    asked = model.requests[0]
    assert all(text in asked.instructions for text in ("It is right.", "A number."))
    assert asked.messages[0].text


@pytest.mark.parametrize("verdict", ["Passwords leak, so FAIL.", "PASS/FAIL: FAIL", "Good.", ""])
async def test_a_verdict_that_is_not_plain_is_none(autojump_clock, runtime, verdict):
    agent = through(Milestone("m", judge=ScriptedModel([verdict])))
    assert "neither PASS nor FAIL" in str((await runtime.session(agent).run("go")).error)


async def test_a_judge_keeps_to_the_budget(autojump_clock, runtime):
    judge = ScriptedModel(["FAIL"])
    loop = Loop(milestones=[Milestone("m", judge=judge)])
    agent = Agent(FunctionModel(lambda _: "done"), loop=loop)
    outcome = await runtime.session(agent).run("go", limits=Limits(model_calls=4))
    assert (outcome.termination, outcome.usage.model_calls) == ("call_budget", 4)
    assert len(judge.requests) == 1


async def test_a_check_that_outlasts_its_timeout_is_a_failed_attempt(autojump_clock, runtime):
    async def hangs_on_loops(context, answer):
        await trio.sleep(3600 if answer == "a loop" else 29)
        return True

    agent = through(Milestone("tests", check=hangs_on_loops, timeout=30), script=["a loop", "fine"])
    began = trio.current_time()
    assert (await runtime.session(agent).run("go")).output == "fine"
    assert trio.current_time() - began == pytest.approx(59)
    assert "stopped after 30 seconds" in state_of(agent.model.requests[1])


async def test_both_ends_of_a_complaint_are_shown_until_the_next_verdict(autojump_clock, runtime):
    async def tests(context, answer):
        return answer == "mended" or f"Exit code 1. {'.' * 9000} test_sum FAILED"

    async def anything(context, answer):
        return True

    agent = through(
        Milestone("tests", check=tests),
        Milestone("notes", check=anything),
        script=["done", Call("add", a=1, b=2), Call("add", a=2, b=3), "mended", "noted"],
        tools=[add],
        context=ContextPolicy(window=4000),
    )
    await runtime.session(agent).run("go")
    for words in ("Exit code 1.", "test_sum FAILED"):
        assert [state_of(each).count(words) for each in agent.model.requests] == [0, 1, 1, 1, 0]
