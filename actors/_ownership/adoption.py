"""Which trees without an owner this runtime takes up, and when."""

import heapq
import logging
import math
from itertools import count

import trio

from greenroom._logs import about
from greenroom.actors._errors import UnknownAgent
from greenroom.actors._sessions.registry import Sessions
from greenroom.actors._sessions.services import Services
from greenroom.effects._stores.errors import StoreError, StoreUnavailable
from greenroom.effects._stores.records import NEVER, Inbox, RunRequest, SessionKey, Tree

_logger = logging.getLogger("greenroom")

_TREES_PER_READ = 256
_REST_MS = 60_000


class Adoption:
    """A runtime wants the trees of the runs that it has had, and after `resume` all it can run.

    One that it could not run is left alone for a minute, or until it gets a new input.
    """

    def __init__(self, services: Services, sessions: Sessions) -> None:
        self.viewers: dict[str | None, None] = {}  # A set that keeps its order.
        self._services = services
        self._sessions = sessions
        self._resting: dict[SessionKey, tuple[int, int]] = {}
        self._alarms: list[tuple[int, int, SessionKey]] = []
        self._alarm_of: dict[SessionKey, int] = {}
        self._order = count()

    @property
    def next_alarm_ms(self) -> float:
        """When a tree that it wants will next be due."""
        return self._alarms[0][0] if self._alarms else math.inf

    def rung(self) -> list[SessionKey]:
        """The trees whose time has come. Each is given once."""
        roots, now_ms = [], self._services.host.now_ms()
        while self._alarms and self._alarms[0][0] <= now_ms:
            at_ms, _, root = heapq.heappop(self._alarms)
            if self._alarm_of.get(root) == at_ms:
                del self._alarm_of[root]
                roots.append(root)
        return roots

    def rest(self, root: SessionKey, inputs: int) -> None:
        """Leave a tree alone for a while."""
        self._resting[root] = (inputs, self._services.host.now_ms() + _REST_MS)

    def is_resting(self, root: SessionKey) -> bool:
        """Whether the last attempt to run it failed."""
        return root in self._resting

    async def consider(self, tree: Tree) -> list[RunRequest]:
        """Wake a tree that has no owner if it is wanted and due, or set an alarm for then.

        Gives the runs that were woken.
        """
        if tree.due_ms is not None and self._is_left_to_others(tree):
            return []  # Any rest goes on, for when its turn comes.
        due_ms, rest = tree.due_ms, self._resting.pop(tree.root, None)
        if due_ms is None or self._sessions.closed or not self.wants(tree):
            return []
        now_ms = self._services.host.now_ms()
        if rest is not None and rest[0] == tree.inputs and now_ms < rest[1]:
            self._resting[tree.root] = rest
            self._set_alarm(tree.root, rest[1])
        elif due_ms <= self._horizon_ms():
            return await self._wake(tree)
        elif due_ms < NEVER:
            self._set_alarm(tree.root, due_ms)
        return []

    async def take_due(self, viewer: str | None, *, seconds: float = math.inf) -> list[RunRequest]:
        """Wake the due trees of the listed agents, for at most `seconds`, and give their runs."""
        store, agents = self._services.store, self._sessions.casting.roster.names
        # Nobody polls a store that is not shared, so there the later ones get alarms now.
        by_ms = self._horizon_ms() if store.shared else max(self._horizon_ms(), NEVER - 1)
        if self._services.placement is not None and not self._services.placement.is_worker:
            return []
        woken, until, left_to_others = [], trio.current_time() + seconds, 0
        while not self._sessions.closed:
            limit = _TREES_PER_READ + len(self._resting) + len(self._alarm_of) * (not store.shared)
            limit += 2 * left_to_others
            trees = await store.due_trees(viewer, agents, by_ms=by_ms, limit=limit)
            for tree in trees:
                woken += await self.consider(tree)
                if woken and trio.current_time() >= until:
                    return woken
            if len(trees) < limit:
                break
            left_to_others = sum(map(self._is_left_to_others, trees))
            await self._services.journal.wait_settled()  # Or the same ones would be read again.
        return woken

    def _horizon_ms(self) -> int:
        """A callback can answer what a tree waits for, so to it every unfinished tree is due."""
        services = self._services
        return NEVER if services.approvals.approver is not None else services.host.now_ms()

    def wants(self, tree: Tree) -> bool:
        """Whether it would take the tree up if that were free and due."""
        casting = self._sessions.casting
        names = casting.roster.names
        is_listed = names is None or tree.agent in names
        is_sought = is_listed and any(tree.root.visible_to(viewer) for viewer in self.viewers)
        return (is_sought or casting.remembers(tree.root)) and not self._is_left_to_others(tree)

    def _is_left_to_others(self, tree: Tree) -> bool:
        placement = self._services.placement
        return placement is not None and not placement.takes(tree, tree.agent)

    async def _wake(self, tree: Tree) -> list[RunRequest]:
        try:
            found = await self._sessions.wake(tree.root)
        except StoreUnavailable:
            raise
        except (UnknownAgent, StoreError, ValueError) as error:
            _logger.warning(
                "Session %r was not resumed: %s", str(tree.root), error, extra=about(tree.root.id)
            )
            self.rest(tree.root, tree.inputs)
            self._set_alarm(tree.root, self._resting[tree.root][1])
            return []
        return [] if isinstance(found, Inbox) else [run.request for run in found.runs.values()]

    def _set_alarm(self, root: SessionKey, at_ms: int) -> None:
        if self._alarm_of.get(root) != at_ms:
            self._alarm_of[root] = at_ms
            heapq.heappush(self._alarms, (at_ms, next(self._order), root))
