"""The actor that acts on changes in the store: inputs, lost leases, and trees that fall due."""

import logging
import math
from contextlib import suppress
from functools import partial

import trio

from greenroom._logs import about
from greenroom.actors._errors import RuntimeClosed, Unloaded
from greenroom.actors._ownership.adoption import Adoption
from greenroom.actors._sessions.actor import SessionActor
from greenroom.actors._sessions.registry import Sessions
from greenroom.actors._sessions.services import Services
from greenroom.effects._stores.errors import StoreError, StoreUnavailable
from greenroom.effects._stores.records import SessionKey, Tree
from greenroom.effects._stores.writes import Release
from greenroom.kernel import RequestApproval

_logger = logging.getLogger("greenroom.store")

POLL_SECONDS = 0.2
_ROWS_PER_READ = 1000


class Steward:
    """It polls a store that others write to. Otherwise it sleeps until it is told of a tree."""

    def __init__(self, services: Services, sessions: Sessions) -> None:
        self.adoption = Adoption(services, sessions)
        self._services = services
        self._sessions = sessions
        self._to_visit: dict[SessionKey, None] = {}  # A set that keeps its order.
        self._unreleased: list[Release] = []
        self._woken = trio.Event()
        self._seen: int | None = None
        self._is_failing = False
        sessions.on_exit = self._release

    def visit_soon(self, root: SessionKey) -> None:
        """Have it look at a tree that has just changed."""
        self._to_visit[root] = None
        self._woken.set()

    def wake(self) -> None:
        """Have it work out afresh when it is next needed."""
        self._woken.set()

    @trio.lowlevel.enable_ki_protection
    async def serve(self) -> None:
        """The actor's loop. Whatever a failing store interrupts is tried again."""
        while True:
            with trio.move_on_after(self._pause()):
                await self._woken.wait()
            self._woken = trio.Event()
            try:
                await self._make_round()
            except RuntimeClosed:
                pass  # It takes up no more trees, but those that have grace still need it.
            except StoreError as error:
                if not self._is_failing:
                    _logger.error("The store cannot be watched, and is tried again: %s", error)
                self._is_failing = True
                await trio.sleep(POLL_SECONDS)
            else:
                self._is_failing = False

    def _pause(self) -> float:
        services = self._services
        polls = services.store.shared or self._is_failing or self._unreleased
        until_alarm = max(0.0, self.adoption.next_alarm_ms / 1000 - services.host.now())
        return min(POLL_SECONDS if polls else math.inf, until_alarm + 0.001)

    async def _make_round(self) -> None:
        releases, self._unreleased = self._unreleased, []
        for release in releases:
            self._submit(release, revisit=True)
        self._to_visit |= dict.fromkeys(self.adoption.rung())
        # Loading trees takes turns with polling, so that a cancel never waits behind a backlog.
        until = trio.current_time() + POLL_SECONDS
        while self._to_visit and trio.current_time() < until:
            root = next(iter(self._to_visit))
            del self._to_visit[root]
            await self._visit(root)
        if self._services.store.shared:
            await self._poll()
        if self._to_visit:
            self.wake()

    async def _visit(self, root: SessionKey) -> None:
        await self._sessions.wait_loaded(root)
        try:
            await self._tend((await self._services.store.inbox(root)).tree)
        except StoreUnavailable:
            self._to_visit[root] = None
            raise
        except StoreError as error:
            _logger.error("Session %r was passed over: %s", str(root), error, extra=about(root.id))

    async def _poll(self) -> None:
        services, sessions = self._services, self._sessions
        if self.adoption.viewers or services.bells.has_listeners or sessions.casting.remembers_any:
            await services.owners.others()
        now = await services.store.clock()
        if self._seen is None:
            # Whatever changed before this moment will never be seen as a change.
            services.bells.ring_all()
            for root in sessions.casting.roots():
                self.visit_soon(root)
        elif now != self._seen:
            await self._tend_changed_trees(after=self._seen)
            await self._pass_on_news(after=self._seen)
        self._seen = now
        for viewer in list(self.adoption.viewers):
            if await self.adoption.take_due(viewer, seconds=POLL_SECONDS):
                self.wake()  # There may be more.

    async def _tend_changed_trees(self, after: int) -> None:
        while trees := await self._services.store.changed_trees(after=after, limit=_ROWS_PER_READ):
            for tree in trees:
                is_free = tree.owner is None and self._sessions.actor_of(tree.root) is None
                if is_free and self.adoption.wants(tree):
                    self.visit_soon(tree.root)
                else:
                    await self._tend(tree)
            if len(trees) < _ROWS_PER_READ:
                return
            after = trees[-1].change

    async def _pass_on_news(self, after: int) -> None:
        store, bells = self._services.store, self._services.bells
        while bells.has_listeners:
            notices = await store.notices(None, after=after, limit=_ROWS_PER_READ)
            for notice in notices:
                is_approval = isinstance(notice.subject, RequestApproval)
                bells.announce(notice.run.root, approval=is_approval)
                bells.ring(notice.run.root)
            if len(notices) < _ROWS_PER_READ:
                return
            after = notices[-1].number

    async def _tend(self, tree: Tree) -> None:
        if (actor := self._sessions.actor_of(tree.root)) is not None:
            await self._tend_own(actor, tree)
            return
        self._services.bells.ring(tree.root)
        if tree.owner is None:
            await self._sessions.casting.forget_ended(tree)
            await self.adoption.consider(tree)

    async def _tend_own(self, actor: SessionActor, tree: Tree) -> None:
        lease = actor.lease
        if tree.epoch >= lease.epoch and (tree.epoch, tree.owner) != (lease.epoch, lease.owner):
            actor.lose_lease()
        elif tree.inputs > actor.inputs_seen:
            try:
                await actor.read_inbox()
            except StoreUnavailable:
                raise
            except StoreError as error:
                _logger.error(
                    "The inputs of session %r were passed over: %s",
                    str(tree.root),
                    error,
                    extra=about(tree.root.id),
                )

    def _release(self, actor: SessionActor, cause: Exception | None) -> None:
        """Give up the tree of an actor that has ended. With a `cause`, it has runs left."""
        if cause is not None and not isinstance(cause, Unloaded | StoreUnavailable):
            self.adoption.rest(actor.key, actor.inputs_seen)
        goes_on = self._services.store.durable or isinstance(cause, Unloaded)
        release = Release(lease=actor.lease, inputs_seen=actor.inputs_seen, due_ms=actor.due_ms)
        self._submit(release, revisit=cause is not None and goes_on)

    def _submit(self, release: Release, *, revisit: bool) -> None:
        with suppress(RuntimeClosed):
            self._services.journal.submit(release, then=partial(self._released, release, revisit))

    def _released(self, release: Release, revisit: bool, refusal: Exception | None) -> None:
        self._services.bells.ring(release.lease.root)
        if isinstance(refusal, StoreUnavailable):
            self._unreleased.append(release)
            self._woken.set()
        elif revisit:
            self.visit_soon(release.lease.root)
