"""Finds each tree's actor, loading the tree and starting the actor if no runtime has one."""

from collections.abc import Callable, Iterator

import trio

from greenroom.actors._agents.roles import Role
from greenroom.actors._errors import RuntimeClosed
from greenroom.actors._sessions.actor import SessionActor
from greenroom.actors._sessions.casting import Casting, unknown_agent
from greenroom.actors._sessions.fit import check_fit
from greenroom.actors._sessions.idle import IdleSessions
from greenroom.actors._sessions.recovery import Recovered, recover
from greenroom.actors._sessions.services import Services
from greenroom.effects._stores.records import Inbox, SessionKey
from greenroom.supervision import Pool


class Sessions:
    """The trees that have work here. There is never more than one actor for each."""

    def __init__(self, services: Services, casting: Casting, pool: Pool) -> None:
        self.casting = casting
        self.closed = False
        self.on_exit: Callable[[SessionActor, Exception | None], None] = lambda *_: None
        self._services = services
        self._pool = pool
        self._actors: dict[SessionKey, SessionActor] = {}
        self._loading: dict[SessionKey, trio.Event] = {}
        self._idle = IdleSessions(services)
        self._emptied = trio.Event()

    def __iter__(self) -> Iterator[SessionActor]:
        return iter(list(self._actors.values()))

    @property
    def has_trees(self) -> bool:
        """Whether it holds any lease."""
        return bool(self._actors)

    def actor_of(self, root: SessionKey) -> SessionActor | None:
        """The actor of a tree that is live here."""
        return self._actors.get(root)

    async def wait_loaded(self, root: SessionKey) -> None:
        """Wait out a load of the tree, which may have read its inbox before the latest input."""
        while root in self._loading:
            await self._loading[root].wait()

    async def wake(self, root: SessionKey, role: Role | None = None) -> SessionActor | Inbox:
        """The tree's actor, or its inbox if it is for another runtime. `role` plays its namesakes.

        An actor with no runs has not started: `launch` it before the next checkpoint, or drop it.
        Raises `UnknownAgent` if none of its runs can be taken up.
        """
        await self._wait_until_steady(root)
        if root in self._actors:
            return self._actors[root]
        self._loading[root] = trio.Event()
        try:
            found = await self._load(root, role)
        finally:
            self._loading.pop(root).set()
        self._check_open()
        return self._revive(found, role) if isinstance(found, Recovered) else found

    def launch(self, actor: SessionActor) -> None:
        """Start an actor, unless it is running."""
        if actor.key not in self._actors:
            self._actors[actor.key] = actor
            actor.acquire()
            self._pool.start_soon(f"session {actor.key}", actor.serve, on_give_up=actor.give_up)

    def drop(self, actor: SessionActor) -> None:
        """Let go of an actor that has ended."""
        if self._actors.get(actor.key) is actor:
            del self._actors[actor.key]
            self._services.bells.ring(actor.key)
            if not self._actors:
                self._emptied.set()

    def close(self) -> None:
        """Take no more runs."""
        self.closed = True
        self._services.bells.ring_all()

    async def wait_empty(self) -> None:
        """Wait until no actor is left."""
        while self._actors:
            self._emptied = trio.Event()
            await self._emptied.wait()

    async def _wait_until_steady(self, root: SessionKey) -> None:
        while True:
            self._check_open()
            if root in self._loading:
                await self._loading[root].wait()
            elif root in self._actors and self._actors[root].is_leaving:
                with self._services.bells.listening(root) as gone:
                    await gone.wait()
            else:
                return

    async def _load(self, root: SessionKey, role: Role | None) -> Recovered | Inbox:
        services = self._services
        if services.placement is not None:
            inbox = await services.store.inbox(root)
            agent = inbox.tree.agent or (role.name if role else None)
            if not services.placement.takes(inbox.tree, agent):
                return inbox
        if kept := await self._idle.take(root):
            return kept
        while True:
            stored = await services.store.load(root)
            owner = stored.inbox.tree.owner
            if owner in (None, services.owners.id):
                session = await recover(root, services, stored=stored)
                if await self._is_of_one_moment(session):
                    return session
            elif owner in await services.owners.others():
                return stored.inbox

    async def _is_of_one_moment(self, session: Recovered) -> bool:
        """Children are read after their parent, and another runtime may have run them since."""
        store, tree = self._services.store, session.inbox.tree
        if not session.children or not store.shared:
            return True
        return (await store.inbox(tree.root)).tree.epoch == tree.epoch

    def _revive(self, session: Recovered, role: Role | None) -> SessionActor:
        inbox = session.inbox
        actor = SessionActor(session, self._services, self.casting, self._forget)
        if not inbox.runs:
            actor.log.offer_letters(inbox.letters)
            return actor
        bookings, stranger = self.casting.book(inbox, role)
        if stranger is not None and not bookings:
            raise unknown_agent(stranger)
        if bookings[0].request.id == session.log.kernel.run_id:
            check_fit(bookings[0].part.role, session, inbox.letters, self.casting.cancels_in(inbox))
        self.launch(actor)
        actor.take(inbox, bookings, stranger)
        return actor

    def _forget(self, actor: SessionActor, cause: Exception | None) -> None:
        if self._actors.get(actor.key) is not actor:
            return
        self.drop(actor)
        if cause is None:
            self._idle.keep(actor.log)
        self.on_exit(actor, cause)

    def _check_open(self) -> None:
        if self.closed:
            raise RuntimeClosed
