"""The checks can fail: each bug, planted in the runtime from here, is caught by its guarantee."""

import pytest
import trio
from attrs import evolve

from greenroom import Limits, Usage, tool
from greenroom.actors._executors import tools
from greenroom.actors._journal import Journal
from greenroom.actors._runs.jobs import Job, Jobs
from greenroom.actors._runs.live import LiveRun
from greenroom.actors._runs.meter import Meter
from greenroom.actors._sessions import bookkeeping, brood, log
from greenroom.effects._idempotency.records import KeyState
from greenroom.effects._stores.records import SessionKey
from greenroom.kernel import Grant, Interrupted, Kernel
from greenroom.kernel._loop import grants, turns
from greenroom.simulation import Call, Faults, SimulationFailure, explore
from greenroom.simulation._search import trials
from support.agents import Till, scripted
from support.crowd import scenario

BUGS = []


async def counter(runtime):
    """Has in every seed what random trees seldom have: two gated tools, and a tight budget."""

    async def serve():
        while True:
            request = await runtime.approvals.next()
            await runtime.approvals.approve(request.id, standing=request.tool == "open")

    gated = [
        tool(lambda: None, name=name, approval="required", cost={"acts": 1})
        for name in ("open", "pay")
    ]
    script = Call("open"), Call("pay"), [Call("open")] * 2, "done"
    agent = scripted(*script, tools=gated, limits=Limits(spend={"acts": 3}))
    async with trio.open_nursery() as nursery:
        nursery.start_soon(serve)
        await runtime.session(agent).run("Go")
        nursery.cancel_scope.cancel()


def breaks(guarantee, scenario=scenario):
    def register(plant):
        BUGS.append(pytest.param(guarantee, scenario, plant, id=f"{guarantee}-{plant.__name__}"))
        return plant

    return register


def wrap(patch, owner, name, around):
    original = getattr(owner, name)
    patch.setattr(owner, name, lambda *args, **kwargs: around(original, *args, **kwargs))


@breaks("G1")
def jobs_run_outside_their_nursery(patch):
    def start(jobs, job):
        trio.lowlevel.spawn_system_task(jobs._perform, job, name=job.name)

    patch.setattr(Jobs, "start", start)


@breaks("G1")
def timeouts_leave_their_task_behind(patch):
    async def linger():
        await trio.sleep_forever()

    def finish(original, run, result):
        if run.alarm:
            trio.lowlevel.spawn_system_task(linger, name="timeout")
        original(run, result)

    wrap(patch, LiveRun, "finish", finish)


@breaks("G2")
def a_cancelled_tool_is_said_not_to_have_started(patch):
    patch.setattr(
        Job, "interruption", lambda job: Interrupted(effect_id=job.effect_id, started=False)
    )


@breaks("G2")
def results_enter_history_in_reverse(patch):
    def close_turn(original, draft):
        draft.run.calls = dict(reversed(draft.run.calls.items()))
        original(draft)

    wrap(patch, turns, "close", close_turn)


@breaks("G3")
def approval_is_skipped(patch):
    wrap(patch, tools, "Call", lambda call, **fields: call(**fields | {"approved": True}))


@breaks("G3")
def a_denial_approves(patch):
    wrap(patch, LiveRun, "deliver", lambda deliver, run, d: deliver(run, evolve(d, approved=True)))


@breaks("G3")
def an_edit_is_dropped(patch):
    def deliver(original, run, decision):
        original(run, evolve(decision, arguments_json=None))

    wrap(patch, LiveRun, "deliver", deliver)


@breaks("G3", counter)
def a_standing_grant_covers_every_tool(patch):
    patch.setattr(grants, "standing", lambda state, tool: Grant(level=9) if state.grants else None)


@breaks("G3")
def every_approval_stands(patch):
    wrap(patch, LiveRun, "deliver", lambda deliver, run, d: deliver(run, evolve(d, standing=True)))


@breaks("G3")
def a_dry_run_is_real(patch):
    wrap(patch, tools, "Call", lambda call, **fields: call(**fields | {"dry_run": False}))


async def neighbours(runtime):
    await runtime.for_tenant("acme").session(Till().agent()).start("Go")
    await trio.sleep(1)
    await runtime.for_tenant("globex").approvals.pending()


@breaks("G3", neighbours)
def tenants_see_each_other(patch):
    patch.setattr(SessionKey, "visible_to", lambda key, viewer: True)


@breaks("G4")
def writes_are_acknowledged_before_they_land(patch):
    def submit(original, journal, write, then=None):
        ticket = original(journal, write, then)
        ticket.answer(None)
        return ticket

    wrap(patch, Journal, "submit", submit)


@breaks("G4")
def a_tool_starts_with_no_stored_intent(patch):
    async def record_intent(job, tool, intent):
        job.started = job._run.meter.reserve_tool_call()

    patch.setattr(tools.ToolJob, "record_intent", record_intent)


@breaks("G4")
def keys_are_not_claimed_with_the_intent(patch):
    wrap(patch, log, "Intend", lambda intend, **fields: intend(**fields | {"claim": None}))


@breaks("G4")
def a_key_in_doubt_is_freed(patch):
    def ending(original, *args, **kwargs):
        end = original(*args, **kwargs)
        return evolve(end, state=None) if end.state is KeyState.IN_DOUBT else end

    wrap(patch, bookkeeping, "ending", ending)


@breaks("G5")
def restoring_forgets_the_turns(patch):
    def restore(original, checkpoint, messages):
        kernel = original(checkpoint, messages)
        if kernel._state.run:
            kernel._state.run.turns = 0
        return kernel

    wrap(patch, Kernel, "restore", restore)


@breaks("G5")
def the_journal_has_the_wrong_times(patch):
    wrap(patch, log, "Record", lambda record, **fields: record(**fields | {"at_ms": 0}))


@breaks("G6")
def children_have_a_budget_of_their_own(patch):
    wrap(patch, Meter, "__init__", lambda init, meter, limits, parent: init(meter, limits, None))


@breaks("G6")
def a_failed_childs_use_is_dropped(patch):
    def completion(original, parent, effect_id, result):
        failed = result.termination != "completed"
        return original(parent, effect_id, evolve(result, usage=Usage()) if failed else result)

    wrap(patch, brood, "completion", completion)


@breaks("G6", counter)
def a_cost_is_refunded_as_soon_as_it_is_reserved(patch):
    def reserve(original, meter, cost):
        return original(meter, cost) or meter.refund(cost)

    wrap(patch, Meter, "reserve", reserve)


@breaks("G7")
def one_tool_runs_at_a_time(patch):
    def permit(job, tool):
        return vars(job._threads).setdefault("lock", trio.Lock())

    patch.setattr(tools.ToolJob, "permit", permit)


@breaks("G7")
def a_cancel_reaches_other_sessions(patch):
    def cancel(original, run, reason):
        for other in list(run._registry.values()):
            original(other, reason)

    wrap(patch, LiveRun, "cancel", cancel)


@breaks("G7")
def a_closed_run_crashes_the_shared_executor(patch):
    def start(jobs, job):
        jobs._nursery.start_soon(jobs._perform, job, name=job.name)

    patch.setattr(Jobs, "start", start)


@breaks("G8")
def a_denial_is_lost(patch):
    wrap(patch, LiveRun, "deliver", lambda deliver, run, d: d.approved and deliver(run, d))


@breaks("G8")
def a_cancel_does_not_reach_children(patch):
    def cancel(original, run, reason):
        children, run.children = run.children, {}
        original(run, reason)
        run.children = children

    wrap(patch, LiveRun, "cancel", cancel)


@pytest.mark.parametrize(("guarantee", "scenario", "plant"), BUGS)
def test_a_planted_bug_is_caught_within_200_seeds(guarantee, scenario, plant, monkeypatch):
    plant(monkeypatch)
    monkeypatch.setattr(trials, "_RUNS_PER_SHRINK", 0)  # It is most of the cost, and no check.
    with pytest.raises(SimulationFailure) as caught:
        explore(scenario, seeds=200, faults=Faults.typical())
    assert caught.value.guarantee == guarantee, caught.value.message


def test_every_guarantee_has_a_planted_bug():
    assert {bug.values[0] for bug in BUGS} == {f"G{number}" for number in range(1, 9)}


def test_with_no_bug_planted_the_counter_passes():
    assert explore(counter, seeds=20, faults=Faults.typical()).runs == 20
