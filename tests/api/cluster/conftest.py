"""Workers in this process, in virtual time, whose calls are pickled as Ray would. No Ray starts."""

import os
import pickle
from contextlib import asynccontextmanager

import pytest
import trio
import trio.testing

from greenroom import open_runtime
from greenroom._cluster.homes import worker_name
from greenroom._cluster.limits.allotter import Allotter
from greenroom._logs import current_run
from greenroom.cluster import Cluster, ClusterError
from greenroom.effects._stores.memory.store import MemoryStore
from greenroom.effects._stores.writes import Evict
from greenroom.supervision import ActorStopped

# Those need the script that gives Ray a network of its own, and `test_on_ray.py` runs them in it.
collect_ignore = [] if os.environ.get("GREENROOM_WITH_RAY") else ["on_ray"]


def copied(value):
    return pickle.loads(pickle.dumps(value))


class SharedMemory(MemoryStore):
    """Stands for a database. Nothing in it expires, so a test evicts the silent."""

    durable = shared = True

    def write_nowait(self, write):
        raise trio.WouldBlock

    async def write(self, batch):
        await trio.sleep(0.002)
        return [MemoryStore.write_nowait(self, write) for write in batch]

    async def due_trees(self, *arguments, **options):
        await trio.sleep(0.001)  # A steward asks until its writes land, which would stop the clock.
        return await super().due_trees(*arguments, **options)


class LocalCluster(Cluster):
    def __init__(self, nursery):
        super().__init__("local")
        self.store, self.nursery = SharedMemory(), nursery
        self.allotter = Allotter()
        self.members, self.stops, self.runtimes = {}, {}, {}
        self.cut_off, self.dead = set(), set()
        self._peers = lambda: self  # Even in the copies that workers are given.

    async def call(self, worker, operation, *arguments):
        member, answers, done = self.members.get(worker_name(worker)), [], trio.Event()

        async def perform():
            try:
                answers.append(copied(await copied(operation)(member.core, *copied(arguments))))
            finally:
                done.set()

        if worker_name(worker) in self.cut_off:
            await trio.sleep_forever()
        try:
            if member is None:
                raise ActorStopped(worker)
            member.calls.start_soon("call", perform)
        except ActorStopped:
            await trio.lowlevel.checkpoint()
        else:
            await done.wait()
        if worker_name(worker) in self.cut_off:
            await trio.sleep_forever()
        if not answers:
            raise ClusterError(f"{worker} did not answer.")
        return answers[0]

    async def report(self, report):
        await trio.lowlevel.checkpoint()
        if self.allotter is None or worker_name(report.worker) in self.dead:
            raise ClusterError("The allotter is down.")
        return copied(self.allotter.answer(copied(report), trio.current_time()))

    async def add(self, *agents, count=1, **options):
        """Start workers, and let all hear of one another."""
        for _ in range(count):
            name = f"w{len(self.stops)}"
            self.stops[name] = (trio.Event(), trio.Event())
            await self.nursery.start(self._work, name, agents, options)
        await trio.sleep(0.25)

    async def _work(self, name, agents, options, task_status):
        asked, closed = self.stops[name]
        cluster = self._seat(name)
        async with open_runtime(
            store=self.store, agents=agents, cluster=cluster, **options
        ) as runtime:
            self.runtimes[name] = runtime
            self.members[name] = runtime._link.core.services.placement
            await runtime.resume()
            task_status.started()
            await asked.wait()
        del self.members[name]
        closed.set()

    async def close(self, name):
        asked, closed = self.stops[name]
        asked.set()
        await closed.wait()

    async def kill(self, name):
        """It stores nothing more, and its lease runs out."""
        self.dead.add(name)
        self.members[name].core.abort()
        await trio.sleep(0.5)
        await self.evict(name)

    async def evict(self, name):
        other = next(each for each in self.members.values() if each is not self.members[name])
        await other.core.services.journal.submit(Evict(owner=self.members[name].owner_id)).wait()

    def here(self):
        """In a tool or a model: the name of the worker that is running it."""
        run = current_run.get()
        hosts = self.members.items()
        return next(n for n, each in hosts if each.core.services.runs.get(run.request.id) is run)

    def live_runs(self):
        return sum(each.statistics().runs for each in self.runtimes.values())


@pytest.fixture
def open_cluster():
    """Gives the cluster, which has no workers yet, and a client of it."""

    @asynccontextmanager
    async def open_cluster():
        is_virtual = isinstance(trio.lowlevel.current_clock(), trio.testing.MockClock)
        assert is_virtual, "pytest-trio uses autojump_clock only if the test itself asks for it"
        with trio.fail_after(150):
            async with trio.open_nursery() as nursery:
                cluster = LocalCluster(nursery)
                async with open_runtime(store=cluster.store, cluster=cluster) as client:
                    yield cluster, client
                for asked, _ in cluster.stops.values():
                    asked.set()

    return open_cluster
