"""A runtime's place in a cluster, as a worker or as a client."""

from collections.abc import Iterable

import trio

from greenroom._cluster import homes
from greenroom._cluster.children.hosts import Hosts
from greenroom._cluster.children.placed import PlacedChild
from greenroom._cluster.limits.executor import SharedExecutor
from greenroom._cluster.limits.quotas import Quotas
from greenroom._cluster.peers import Peers
from greenroom.actors._agents.roles import Role
from greenroom.actors._executors.models import ModelExecutor
from greenroom.actors._runs.live import LiveRun
from greenroom.actors._runtime.core import Core
from greenroom.actors._runtime.options import Options
from greenroom.actors._sessions.placement import Driver, Placement
from greenroom.actors._sessions.recovery import Recovered
from greenroom.effects._host import Host
from greenroom.effects._stores.records import Tree
from greenroom.effects._stores.store import Store
from greenroom.kernel import Command
from greenroom.supervision import Pool


class Member(Placement):
    """It makes the `core`. A client, which has no `worker` name, takes no tree."""

    def __init__(
        self,
        cluster: str,
        worker: str | None,
        peers: Peers,
        options: Options,
        store: Store,
        host: Host,
    ) -> None:
        self.cluster = cluster
        self.peers = peers
        self.is_worker = worker is not None
        self.owner_id = homes.new_owner_id(cluster, worker) if worker else host.new_id("runtime")
        self.token = trio.lowlevel.current_trio_token()
        self.calls = Pool("calls")
        """Where a worker runs the operations that its peers ask for."""
        self.core = Core(options, store, host, self)
        self._head_starts = homes.HeadStarts()
        self._quotas = Quotas(peers.report, self.owner_id, options.lease)
        self._hosts = Hosts(self.core, peers, self.workers)

    def workers(self) -> list[str]:
        """The owner ids of those that were alive at the last look at the store."""
        alive = self.core.services.owners.last_seen | {self.owner_id}
        return homes.workers_among(alive, self.cluster)

    def takes(self, tree: Tree, agent: str | None) -> bool:
        """A worker takes a tree in its turn, or at once if no other would know the agent."""
        if not self.is_worker or not self._is_listed(agent):
            return self.is_worker
        rank = homes.ranked(self.workers(), tree.root).index(self.owner_id)
        return self._head_starts.are_over(tree, rank)

    def check(self, role: Role) -> None:
        """The host of a remote child finds its role below that of the root."""
        if self.is_worker and role.has_remote_children and not self._is_listed(role.name):
            raise ValueError(
                f"Agent {role.name!r} has a remote sub-agent, so the workers must list it in "
                "open_runtime(agents=...)."
            )

    def driver_of(self, child: LiveRun, session: Recovered, briefed: Iterable[Command]) -> Driver:
        """What has another worker run the child."""
        return PlacedChild(child, session, tuple(briefed), self.core, self._hosts)

    def model_executor(self) -> ModelExecutor:
        """One that keeps to the cluster's limits."""
        return SharedExecutor(self._quotas)

    async def serve(self) -> None:
        """Take a worker's calls, and keep its quotas."""
        async with trio.open_nursery() as nursery:
            if self.is_worker:
                nursery.start_soon(self._quotas.keep, name="quotas")
            await self.calls.run()

    def _is_listed(self, agent: str | None) -> bool:
        return agent is not None and self.core.options.roster.named(agent) is not None
