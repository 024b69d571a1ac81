"""Carries messages by the same operations as the handles use, so that a simulation sees them."""

from collections.abc import Awaitable, Callable
from typing import Any

from attrs import frozen

from greenroom.actors._agents.definition import Definition
from greenroom.actors._agents.roster import Roster
from greenroom.actors._errors import UnknownAgent
from greenroom.actors._runs.outcome import Outcome
from greenroom.actors._runtime import following, starting
from greenroom.actors._runtime.core import Core
from greenroom.effects._stores.records import NEVER, RunRequest, SessionKey, Subscription
from greenroom.effects._stores.writes import Subscribe, Unsubscribe
from greenroom.kernel import CancelReason


@frozen(eq=False)
class _Listener:
    """One for each `subscribe`, so that an `unsubscribe` cannot forget a later one."""

    agent: Definition


class LinkedCourier:
    """See `Courier`. It remembers the agents that subscribed here and that are not listed."""

    def __init__(self, call: Callable[..., Awaitable[Any]], roster: Roster) -> None:
        self._call = call
        self._roster = roster
        self._unlisted: dict[SessionKey, dict[str, _Listener]] = {}

    async def start(self, request: RunRequest, agent: Definition, deps: object) -> RunRequest:
        """As `Session.start`."""
        started: RunRequest = await self._call(starting.start, request, agent, deps, "queue")
        return started

    async def wait(self, request: RunRequest) -> Outcome:
        """As `Run.wait`."""
        outcome: Outcome = await self._call(following.wait, request)
        return outcome

    async def cancel(self, request: RunRequest) -> Outcome:
        """As `Run.cancel`."""
        await self._call(_check_is_stored, request)
        outcome: Outcome = await self._call(following.wait, request, CancelReason.USER)
        return outcome

    async def subscribe(self, session: SessionKey, topic: str, agent: Definition) -> None:
        """Add a session to a topic."""
        if self._roster.named(agent.name) is not agent:
            self._unlisted.setdefault(session, {})[topic] = _Listener(agent)
        await self._call(_subscribe, session, topic, agent.name)

    async def unsubscribe(self, session: SessionKey, topic: str) -> None:
        """Take a session off a topic."""
        leaving = self._unlisted.get(session, {}).get(topic)
        await self._call(_unsubscribe, session, topic)
        listeners = self._unlisted.get(session, {})
        if leaving is not None and listeners.get(topic) is leaving:
            del listeners[topic]
            if not listeners:
                del self._unlisted[session]

    def forget(self, session: SessionKey) -> None:
        """Let go of the agents of a session that has been erased."""
        self._unlisted.pop(session, None)

    async def subscribers(self, tenant: str | None, topic: str) -> list[Subscription]:
        """Those of a topic, oldest first."""
        found: list[Subscription] = await self._call(_subscribers, tenant, topic)
        return found

    def agent_of(self, session: SessionKey, name: str) -> Definition:
        """The one that the session subscribed with, or else the one that is listed."""
        listeners = self._unlisted.get(session, {}).values()
        remembered = (each.agent for each in listeners if each.agent.name == name)
        if (agent := next(remembered, None) or self._roster.named(name)) is None:
            raise UnknownAgent(
                f"Session {session.id!r} needs agent {name!r}. List it in open_runtime(agents=...)."
            )
        return agent


async def _check_is_stored(core: Core, request: RunRequest) -> None:
    if request.id not in core.services.runs:
        await core.services.journal.wait_settled()  # It may be on its way.
        await following.find_run(core, request.id)


async def _subscribe(core: Core, session: SessionKey, topic: str, agent: str) -> None:
    write = Subscribe(session=session, topic=topic, agent=agent, at_ms=core.services.host.now_ms())
    await core.services.journal.submit(write).wait()


async def _unsubscribe(core: Core, session: SessionKey, topic: str) -> None:
    await core.services.journal.submit(Unsubscribe(session=session, topic=topic)).wait()


async def _subscribers(core: Core, tenant: str | None, topic: str) -> list[Subscription]:
    return await core.services.store.subscribers(tenant, topic, after=0, limit=NEVER)
