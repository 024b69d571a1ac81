"""A tree with approvals, crashed at every point."""

import pytest
import trio

from greenroom import Limits, tool
from greenroom.simulation import Call, crash_everywhere, simulate
from greenroom.simulation._engine.process import Process
from greenroom.simulation._engine.store import SimulatedStore
from support.agents import above, scripted


async def scenario(runtime):
    paid, read = [], []

    @tool(approval="required", approval_timeout=3600, idempotency=lambda: "7", cost={"payments": 1})
    async def pay() -> None:
        paid.append(await trio.sleep(1))

    @tool(repeatable=True)
    async def look() -> None:
        read.append(await trio.sleep(1))

    clerk = scripted([Call("look"), Call("pay")], "done", name="clerk", tools=[look, pay])
    desk = above(above(clerk, "middle"), limits=Limits(spend={"payments": 1}))

    async def approve():
        while True:
            await runtime.approvals.approve((await runtime.approvals.next()).id)

    async with trio.open_nursery() as nursery:
        nursery.start_soon(approve)
        outcome = await runtime.session(desk).run("Go.")
        nursery.cancel_scope.cancel()
    doubts = [call.tool for call in await runtime.doubts.pending()]
    assert (outcome.output, outcome.usage.spend) == ("parent done", {"payments": 1})
    assert read and (paid, doubts) in (([None], []), ([None], ["pay"]), ([], ["pay"]))


def test_on_a_disk_a_crash_strikes_between_every_two_commits(monkeypatch):
    commits, struck = [0], set()
    write, crash, start = SimulatedStore.write, Process._crash, SimulatedStore.__init__

    def begin(store, *arguments):
        commits[0] = 0
        start(store, *arguments)

    async def count(store, batch):
        commits[0] += 1
        return await write(store, batch)

    monkeypatch.setattr(SimulatedStore, "__init__", begin)
    monkeypatch.setattr(SimulatedStore, "write", count)
    monkeypatch.setattr(Process, "_crash", lambda process: (struck.add(commits[0]), crash(process)))
    simulate(scenario, seed=0)
    in_all = commits[0]
    crash_everywhere(scenario, seed=0)
    # After the last two, the release and the farewell, there is no work left to lose.
    assert in_all > 10 and struck >= set(range(in_all - 1))


@pytest.mark.parametrize("seed", [1, 3])
def test_other_schedules_survive_it_too(seed):
    assert crash_everywhere(scenario, seed=seed).runs > 40
