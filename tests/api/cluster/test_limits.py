"""A provider's limits bind all workers together."""

import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st

from greenroom import Agent, ModelError
from greenroom._cluster.limits.allotter import Allotter, Demand, Report
from greenroom._cluster.limits.quotas import Quotas
from greenroom.simulation import FunctionModel


class Provider:
    def __init__(self, cluster, seconds):
        self.cluster, self.seconds = cluster, seconds
        self.inside, self.most, self.callers = [], 0, []

    async def reply(self, request):
        self.inside.append(worker := self.cluster.here())
        self.callers.append(worker)
        self.most = max(self.most, len(self.inside))
        try:
            await trio.sleep(self.seconds)
        finally:
            self.inside.remove(worker)
        return "Done."

    async def staff(self, limit, workers, **options):
        """Each worker has a model object of its own, as it would in its own process."""
        for _ in range(workers):
            agent = Agent(FunctionModel(self.reply, max_concurrency=limit), name="a")
            await self.cluster.add(agent, **options)
        return agent


async def start(client, agent, count):
    return [await client.session(agent, id=f"s{n}").start("Go.") for n in range(count)]


async def finish(runs):
    assert {(await run.wait()).output for run in runs} == {"Done."}


async def test_a_limit_below_the_number_of_workers_is_reached_and_shared(
    open_cluster, autojump_clock
):
    async with open_cluster() as (cluster, client):
        provider = Provider(cluster, 0.3)
        await finish(await start(client, await provider.staff(2, 3), 24))
    assert provider.most == 2
    assert set(provider.callers[:12]) == {"w0", "w1", "w2"}


async def test_the_permits_of_a_dead_worker_come_back(open_cluster, autojump_clock):
    async with open_cluster() as (cluster, client):
        provider = Provider(cluster, 0.5)
        runs = await start(client, await provider.staff(4, 2, lease=2), 16)
        await trio.sleep(0.9)
        assert "w0" in provider.inside
        provider.seconds = 3
        await cluster.kill("w0")
        await trio.sleep(2)
        assert provider.inside == ["w1"] * 4
        provider.seconds = 0
        await finish(runs)
    assert provider.most == 4


async def test_the_limit_holds_while_the_allotter_is_down_and_after_its_restart(
    open_cluster, autojump_clock
):
    async with open_cluster() as (cluster, client):
        provider = Provider(cluster, 0.5)
        runs = await start(client, await provider.staff(3, 2, lease=1), 16)
        await trio.sleep(0.5)
        cluster.allotter = None
        await trio.sleep(2)
        assert provider.inside == []
        cluster.allotter = Allotter(restarted_at=trio.current_time())
        await finish(runs)
    assert provider.most == 3


async def test_a_retry_after_pauses_every_worker(open_cluster, autojump_clock):
    calls = []

    async def reply(request):
        calls.append((trio.current_time(), cluster.here()))
        if len(calls) == 1:
            raise ModelError("Slow down.", kind="rate_limit", retry_after=3)
        return "Done."

    async with open_cluster() as (cluster, client):
        for _ in range(2):
            await cluster.add(agent := Agent(FunctionModel(reply), name="a"))
        first = await client.session(agent).start("Go.")
        await trio.sleep(1)
        await finish([first, *await start(client, agent, 8)])
    assert {worker for _, worker in calls[1:]} == {"w0", "w1"}
    assert calls[1][0] >= calls[0][0] + 3


async def test_a_short_retry_after_does_not_hide_a_longer_one_from_the_others(autojump_clock):
    async def send(report):
        return allotter.answer(report, trio.current_time())

    allotter = Allotter()
    told, other = Quotas(send, "told", lease=20), Quotas(send, "other", lease=20)
    told.pause("key", 30)
    told.pause("key", 1)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(told.keep)
        nursery.start_soon(other.keep)
        await trio.sleep(2)
        assert other.pause_left("key") == pytest.approx(28)
        nursery.cancel_scope.cancel()


STEPS = st.tuples(
    st.sampled_from("abc"),
    st.integers(0, 6),
    st.sampled_from(["heard", "heard", "heard", "lost", "restart"]),
    st.sampled_from([0, 0.1, 0.6, 3, 11]),
)


@given(limit=st.integers(1, 7), steps=st.lists(STEPS, max_size=40))
def test_the_quotas_in_force_never_add_up_to_more_than_the_limit(limit, steps):
    allotter, now, quotas = Allotter(), 0.0, {}
    for worker, wants, fate, pause in steps:
        now += pause
        if fate == "restart":
            allotter = Allotter(restarted_at=now)
        quotas = {each: (n, until) for each, (n, until) in quotas.items() if until > now}
        demand = Demand(limit=limit, holds=quotas.get(worker, (0, 0))[0], wants=wants)
        report = Report(worker=worker, lease=10, demands={"k": demand}, pauses={})
        granted = allotter.answer(report, now).quotas["k"]
        if fate != "lost":
            quotas[worker] = (granted, now + 10)
        assert sum(n for n, _ in quotas.values()) <= limit
