"""A workflow that is stopped, killed or cancelled at any point."""

from collections import Counter

import pytest

from greenroom import AgentChanged, open_runtime
from greenroom.simulation import Call, cancel_everywhere, crash_everywhere
from greenroom.workflows import (
    Classify,
    Reduce,
    Repeat,
    Spawn,
    Tournament,
    Workflow,
    submit_workflow_nodes,
)
from support.agents import Till, scripted
from support.workflows import answering, echo, statuses, tasks_of


def refunds(first, clerk, reduced):
    def tell(pay, count):
        return f"{count} {pay}"

    def count(first) -> int:
        reduced.append(first)
        return len(first)

    return Workflow(
        "refunds",
        [
            Spawn("first", first, over=["a", "b"]),
            Reduce("count", count),
            Spawn("pay", clerk, "{count}"),
            Reduce("tell", tell),
        ],
    )


async def test_it_goes_on_after_a_restart_and_repeats_no_node(durable):
    first, till, reduced = echo(), Till(), []
    flow = refunds(first, till.agent(), reduced)
    async with open_runtime(store=durable, agents=[flow]) as runtime:
        run = await runtime.session(flow).start("Go.")
        request = await runtime.approvals.next()
    async with open_runtime(store=durable, agents=[flow]) as runtime:
        await runtime.approvals.approve(request.id)
        assert (await (await runtime.get_run(run.id)).wait()).output == "2 done"
    assert (sorted(tasks_of(first)), reduced, till.paid) == (["a", "b"], [["a", "b"]], [500])
    async with open_runtime(store=durable, agents=[flow]) as runtime:
        assert (await (await runtime.get_run(run.id)).wait()).nodes["count"].output == 2


async def test_it_waits_for_the_code_that_its_later_nodes_need(sqlite):
    clerk = Till().agent()
    flow = refunds(echo(), clerk, [])
    async with open_runtime(store=sqlite) as runtime:
        await runtime.session(flow, id="s").start("Go.")
        await runtime.approvals.next()
    changed = Workflow("refunds", [Spawn("pay", clerk)])
    async with open_runtime(store=sqlite) as runtime:
        with pytest.raises(AgentChanged, match="tell"):
            await runtime.session(changed, id="s").resume()


async def test_it_is_exported_and_imported_in_the_middle(sqlite):
    first, till = echo(), Till()
    flow = refunds(first, till.agent(), [])
    async with (
        open_runtime(agents=[flow]) as source,
        open_runtime(store=sqlite, agents=[flow]) as target,
    ):
        session = source.session(flow, id="s")
        run = await session.start("Go.")
        request = await source.approvals.next()
        await target.import_session([line async for line in session.export()])
        await run.cancel()
        await target.approvals.approve(request.id)
        assert (await (await target.get_run(run.id)).wait()).output == "2 done"
    assert (len(tasks_of(first)), till.paid) == (2, [500])


def of_every_kind(acts):
    async def act(what: str) -> str:
        """Do something that must not be done twice."""
        acts[what] += 1
        return "acted"

    helper = scripted(Call("act", what="help"), "helped", name="helper", tools=[act])
    submit = Call("submit_workflow_nodes", nodes=[{"name": "h", "agent": "helper", "task": "Go."}])
    lead = scripted(submit, "led", name="lead", tools=[submit_workflow_nodes([helper])])
    worker, judge = echo(), answering(lambda _: "right", "judge")

    async def join(best):
        return best

    return Workflow(
        "all",
        [
            Classify("route", judge, branches={"left": "unused", "right": "lead"}),
            Spawn("unused", worker),
            Spawn("lead", lead),
            Repeat("polish", worker, "{lead}", max_iters=2),
            Tournament("best", judge, entrants=["a", "b"], entrant=worker),
            Reduce("join", join, depends_on=["polish", "unused"]),
        ],
    )


def test_killed_at_any_point_it_finishes_and_repeats_nothing():
    async def scenario(runtime):
        acts = Counter()
        outcome = await runtime.session(of_every_kind(acts)).run("Go.")
        assert outcome.output == "b" and acts["help"] <= 1
        assert Counter(statuses(outcome).values()) == {"completed": 6, "skipped": 1}
        # The simulator itself refuses a model call whose reply was already stored.
        assert outcome.usage.sub_agents == 8

    assert crash_everywhere(scenario).runs > 50


def test_cancelled_at_any_point_it_leaves_nothing():
    async def scenario(runtime):
        session = runtime.session(of_every_kind(Counter()))
        outcome = await session.run("Go.")
        # An entrant that is cancelled alone leaves the tournament to the other.
        assert outcome.termination != "completed" or outcome.output in ("a", "b")

    assert cancel_everywhere(scenario).runs > 50
