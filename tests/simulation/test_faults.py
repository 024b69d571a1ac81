"""Each fault reaches a scenario as an ordinary outcome, and a failure is cut down to its cause."""

import pytest
import trio
from attrs import fields

from greenroom import Agent, Context, tool
from greenroom.simulation import Call, Faults, ScriptedModel, SimulationFailure, explore, simulate


def clerk(refunds, **terms):
    @tool(approval="required", **terms)
    async def refund(cents: int) -> str:
        await trio.sleep(1)
        refunds.append(cents)
        return "refunded"

    script = [Call("refund", cents=5), "The refund is made."]
    return Agent(ScriptedModel(script), name="clerk", tools=[refund])


async def refunding(runtime):
    refunds = []
    session = runtime.session(clerk(refunds))
    outcome = await session.run("Refund me.")
    results = [message.result for message in await session.history() if message.role == "tool"]
    return outcome.termination, results, refunds


def yes(request):
    return True


@pytest.mark.parametrize("kind", [field.name for field in fields(Faults)])
def test_each_kind_fires_alone_and_the_guarantees_hold(kind):
    async def with_a_slow_person(runtime):
        run = await runtime.session(clerk([])).start("Refund me.")
        request = await runtime.approvals.next()
        await trio.sleep(60)
        await runtime.approvals.approve(request.id)
        assert (await run.wait()).output == "The refund is made."

    fired, unloads = set(), kind == "unload"
    report = explore(
        with_a_slow_person if unloads else refunding,
        seeds=15,
        faults=Faults(**{kind: 0.7}),
        approve=None if unloads else yes,
        invariants=[lambda trace: fired.update(line.split("@")[0] for line in trace.faults)],
    )
    assert fired == {kind} and report.faults >= 5


@pytest.mark.parametrize(
    ("fault", "result", "seconds"),
    [
        ("model_latency@session_1/prompt_1/try_1=60", ("completed", ["ok"], [5]), 61),
        ("model_error@session_1/prompt_1/try_1=bad_request", ("error", [], []), 0),
        ("malformed_call@session_1/prompt_1/try_1=cut_off", ("completed", ["failed"], []), 0),
        ("tool_failure@session_1/call_2=raise", ("completed", ["failed"], []), 0),
        ("tool_hang@session_1/call_2=86400", ("completed", ["ok"], [5]), 86_401),
        ("late_approval@session_1/call_2=600", ("completed", ["ok"], [5]), 601),
        ("repeated_approval@session_1/call_2=no", ("completed", ["ok"], [5]), 1),
        ("store_failure@session_1/call_2/try_1=after", ("completed", ["ok"], [5]), 1.05),
        ("cancel@tool refund#2:2=run_1", ("user_abort", ["in_doubt"], []), 0),
        ("crash@tool refund#2:2=runtime", ("completed", ["in_doubt"], []), 0),
    ],
)
def test_what_a_fault_does(fault, result, seconds):
    trace = simulate(refunding, faults=[fault], approve=yes)
    assert (trace.faults, trace.result, trace.seconds) == ((fault,), result, seconds)


def test_a_missing_approval_lets_the_request_expire():
    async def scenario(runtime):
        refunds = []
        await runtime.session(clerk(refunds, approval_timeout=60)).run("Refund me.")
        return refunds

    trace = simulate(scenario, faults=Faults(missing_approval=1), approve=yes)
    assert (trace.result, trace.seconds) == ([], 60)


def test_each_seed_draws_its_own_mix_of_kinds():
    mixes = set()

    def note(trace):
        mixes.add(frozenset(line.split("@")[0] for line in trace.faults))

    faults = Faults(model_latency=0.99, slow_store=0.99)
    explore(refunding, seeds=40, faults=faults, approve=yes, invariants=[note])
    assert len(mixes) == 4


def test_a_crash_runs_no_clean_up_and_the_handles_reattach():
    async def scenario(runtime):
        cleaned = []

        async def work(context: Context[list]) -> None:
            try:
                await trio.sleep(1)
            finally:
                context.deps.append("clean")

        script = [Call("work"), Call("work"), "done"]
        session = runtime.session(Agent(ScriptedModel(script), tools=[work]))
        run = await session.start("Go.", deps=cleaned)
        kinds = [event.kind async for event in run.events()]
        return (await run.wait()).output, list(cleaned), kinds.count("tool_finished")

    assert simulate(scenario, faults=["crash@tool work#1:2=runtime"]).result == (
        "done",
        ["clean"],
        2,
    )


def test_a_failure_is_shrunk_to_the_faults_that_matter_and_replays():
    async def scenario(runtime):
        _, results, _ = await refunding(runtime)
        assert results != ["failed"]

    faults = Faults(model_latency=1, slow_store=1, late_approval=1, tool_failure=0.3)
    with pytest.raises(SimulationFailure) as caught:
        explore(scenario, faults=faults, approve=yes)
    failure = caught.value
    assert failure.faults == ("tool_failure@session_1/call_2=raise",)
    assert "fails with 1 fault, shrunk from" in failure.message
    assert 'assert results != ["failed"]' in failure.message

    replay = failure.message.splitlines()[-1].strip().replace("approve=...", "approve=yes")
    with pytest.raises(SimulationFailure) as again:
        eval(replay, globals(), {"scenario": scenario})
    assert again.value.trace.digest == failure.trace.digest


def test_without_check_the_report_has_every_failure():
    async def scenario(runtime):
        assert runtime.random.random() < 0.5

    report = explore(scenario, seeds=30, check=False)
    assert report.runs == 30 and 5 < len(report.failures) < 25
    assert (
        explore(scenario, seeds=set(range(30)) - {f.seed for f in report.failures}).failures == []
    )


def test_exploring_no_seed_fails():
    with pytest.raises(SimulationFailure, match="Nothing was tried"):
        explore(refunding, seeds=0)


def test_a_chance_is_from_0_to_1():
    with pytest.raises(ValueError, match="from 0 to 1"):
        Faults(cancel=50)
