"""The link from handles to a runtime that is part of a cluster."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

import trio

from greenroom._cluster.errors import ClusterError
from greenroom._cluster.homes import ranked
from greenroom._cluster.member import Member
from greenroom._cluster.watching import Mirror
from greenroom.actors._agents.definition import Definition
from greenroom.actors._errors import UnknownAgent
from greenroom.actors._runtime import following, starting
from greenroom.actors._runtime.core import Core
from greenroom.actors._runtime.link import Link
from greenroom.actors._runtime.starting import IfBusy
from greenroom.actors._watching.cursor import Cursor
from greenroom.effects._stores.errors import StoreUnavailable
from greenroom.effects._stores.records import RunRequest

Operation = Callable[..., Awaitable[Any]]

_ASKING_SECONDS = 2.0


class ClusterLink(Link):
    """All operations go through the store, as between any processes. Two also ask the workers."""

    def __init__(self, member: Member) -> None:
        super().__init__(member.core)
        self._member = member
        self._known_agents: set[str] = set()
        self._checking = trio.Lock()
        self._mirrors: WeakKeyDictionary[Cursor, Mirror] = WeakKeyDictionary()
        self._replacements: dict[Operation, Operation] = {following.advance: self._advance}
        if not member.is_worker:
            self._replacements[starting.start] = self._start

    async def call(self, operation: Operation, /, *args: Any, **kwargs: Any) -> Any:
        """Run an operation on the core. Raises `RuntimeClosed`."""
        return await super().call(self._replacements.get(operation, operation), *args, **kwargs)

    async def _start(
        self, core: Core, request: RunRequest, agent: Definition, deps: object, if_busy: IfBusy
    ) -> RunRequest:
        if deps is not None:
            raise ValueError(
                "deps= is never stored, so it cannot reach a worker. Pass metadata=, and have the "
                "workers build deps from it with open_runtime(deps=fn)."
            )
        if agent.name not in self._known_agents:
            async with self._checking:
                await self._check_is_known(agent.name)
        return await starting.start(core, request, agent, None, if_busy)

    async def _check_is_known(self, agent: str) -> None:
        """A run that no worker will ever take would wait for ever. Silence is no proof of that."""
        if agent in self._known_agents:
            return
        member = self._member
        await self.core.services.owners.others()
        if not (workers := member.workers()):
            raise ClusterError(
                f"Cluster {member.cluster!r} has no worker on this store. Check the name and the "
                "store's URL, or start some with Cluster.add_workers()."
            )
        have_all_answered = True
        for worker in workers:
            listed = None
            with trio.move_on_after(_ASKING_SECONDS), suppress(ClusterError):
                listed = await member.peers.call(worker, _listed_agents)
            have_all_answered &= listed is not None
            self._known_agents.update(listed or ())
            if agent in self._known_agents:
                return
        if have_all_answered:
            raise UnknownAgent(
                f"No worker of cluster {member.cluster!r} has an agent {agent!r}. List it in the "
                "workers' open_runtime(agents=...)."
            )

    async def _advance(self, core: Core, request: RunRequest, cursor: Cursor) -> None:
        if request.id not in core.services.runs:
            if (mirror := self._mirrors.get(cursor)) is None:
                mirror = self._mirrors[cursor] = Mirror(request, self._member.peers)
                cursor.follow(mirror)
            # The ordinary way of following knows how to outlast an outage.
            with suppress(StoreUnavailable):
                if mirror.source is None:
                    await mirror.find_source(await self._likely_hosts(request))
                if mirror.source is not None:
                    return await cursor.read_live(mirror, core.services.store)
        return await following.advance(core, request, cursor)

    async def _likely_hosts(self, request: RunRequest) -> list[str]:
        inbox = await self.core.services.store.inbox(request.root)
        tree, workers = inbox.tree, self._member.workers()
        if tree.owner is None:
            is_about_to_run = tree.due_ms == 0 and request in inbox.runs
            return ranked(workers, tree.root)[:1] if is_about_to_run else []
        if request.parent_id is None:
            return [tree.owner] if tree.owner in workers and request in inbox.runs else []
        found = await following.find_run(self.core, request.id)
        return [] if found.result else sorted(workers, key=lambda worker: worker != tree.owner)


async def _listed_agents(core: Core) -> list[str]:
    return list(core.options.roster.names or ())
