"""Real workers in processes of their own, on PostgreSQL. The tests share three."""

import asyncio
import os
from contextlib import asynccontextmanager, suppress

import office
import pytest
import ray
import trio
from clustered.drill import drill

from greenroom import open_runtime
from greenroom.cluster import Cluster, ClusterError
from greenroom.events import TextDelta

STORE = os.environ["DATABASE_URL"]
CLUSTER = Cluster("office")


@pytest.fixture(scope="module", autouse=True)
def workers():
    return trio.run(CLUSTER.add_workers, office.open_office, 3)


@asynccontextmanager
async def open_client():
    with trio.fail_after(300):
        async with open_runtime(store=STORE, cluster=CLUSTER) as client:
            yield client


async def pid_in(mark):
    while not (await trio.Path(mark).exists() and (text := await trio.Path(mark).read_text())):
        await trio.sleep(0.05)
    return int(text)


async def test_text_streams_while_the_model_is_still_writing(tmp_path):
    deltas = []
    async with open_client() as client:
        session = client.session(office.speaker)
        async with session.stream(str(tmp_path / "heard")) as events:
            async for event in events:
                if isinstance(event, TextDelta):
                    deltas.append(event.text)
                    (tmp_path / "heard").touch()
    assert deltas == ["Hello, ", "world."]


async def test_a_signal_from_another_client_stops_a_tool_on_a_worker(tmp_path):
    mark = tmp_path / "mark"
    async with open_client() as client, open_client() as other:
        run = await client.session(office.hanger, id="h").start("Go.", metadata={"mark": str(mark)})
        assert await pid_in(mark) in {worker.pid for worker in await CLUSTER.workers()}
        await other.session(office.hanger, id="h").signal("Stop.", urgency="critical")
        assert (await run.wait()).output == "Stopped."
    assert not mark.exists()


async def test_remote_children_are_approved_and_cancelled(tmp_path):
    mark = tmp_path / "mark"
    async with open_client() as client:
        run = await client.session(office.manager).start("Go.", metadata={"mark": str(mark)})
        await client.approvals.approve((await client.approvals.next()).id)
        await pid_in(mark)
        assert sorted(worker.runs for worker in await CLUSTER.workers()) == [0, 1, 1]
        outcome = await run.cancel()
    assert not mark.exists()
    assert (outcome.usage.sub_agents, outcome.usage.tool_calls) == (2, 2)


def test_from_asyncio_a_worker_is_added_runs_an_asyncio_tool_and_is_drained(workers):
    async def main():
        (added,) = await CLUSTER.add_workers(office.open_annex)
        async with open_runtime(store=STORE, cluster=CLUSTER) as client:
            session = client.session(office.sleeper)
            async with session.stream("Go.") as events:
                deltas = [event.text async for event in events if isinstance(event, TextDelta)]
            assert (deltas, (await session.history())[2].text) == (["Slept."], "Rested.")
        await CLUSTER.drain(added)
        assert [worker.name for worker in await CLUSTER.workers()] == sorted(workers)
        with pytest.raises(ClusterError, match=f"no worker '{added}'"):
            await CLUSTER.drain(added)

    asyncio.run(asyncio.wait_for(main(), 300))


async def test_workers_that_cannot_start_say_why_and_are_removed(workers):
    with pytest.raises(ClusterError, match="nonsense"):
        await CLUSTER.add_workers(office.open_nothing)
    with pytest.raises(ClusterError, match="ray status"):
        await CLUSTER.add_workers(office.open_office, timeout=0.5, ray_options={"num_cpus": 99})
    assert [worker.name for worker in await CLUSTER.workers()] == sorted(workers)


async def test_workers_replace_an_allotter_that_was_removed_under_them():
    def allotter():
        with suppress(ValueError):
            return ray.get_actor("limits", namespace="greenroom.office")

    removed = allotter()
    ray.kill(removed)
    with trio.fail_after(300):
        while allotter() in (None, removed):
            await trio.sleep(0.05)


async def test_one_killed_and_one_paused_past_its_lease_repeat_nothing(tmp_path):
    # For the next test, which would otherwise wait out a lease of its own.
    ray.kill(ray.get_actor("limits", namespace="greenroom.office"), no_restart=False)
    async with open_client() as client:
        findings = await drill(CLUSTER, client, tmp_path, sessions=60)
    assert findings.passed, findings


async def test_max_concurrency_holds_across_processes_after_all_that(tmp_path):
    async with open_client() as client:
        runs = [await client.session(office.limited).start(str(tmp_path)) for _ in range(20)]
        seen = [(await run.wait()).output.split() for run in runs]
    assert max(int(callers) for callers, _ in seen) <= 2
    assert len({pid for _, pid in seen}) > 1
