"""What messages need of the runtime above them."""

from typing import Protocol

from greenroom.actors._agents.definition import Definition
from greenroom.actors._runs.outcome import Outcome
from greenroom.effects._stores.records import RunRequest, SessionKey, Subscription


class Courier(Protocol):
    """Starts and follows runs in the same way as a caller of `Session` does."""

    async def start(self, request: RunRequest, agent: Definition, deps: object) -> RunRequest:
        """Store and queue a run, or find the one that has its key. Raises `SessionBusy`."""

    async def wait(self, request: RunRequest) -> Outcome:
        """The run's outcome."""

    async def cancel(self, request: RunRequest) -> Outcome:
        """The run's outcome, once it has been cancelled. Raises `RunNotFound`."""

    async def subscribe(self, session: SessionKey, topic: str, agent: Definition) -> None:
        """Store that a session gets a topic's messages, and which agent reads them."""

    async def unsubscribe(self, session: SessionKey, topic: str) -> None:
        """Store that it no longer does."""

    def forget(self, session: SessionKey) -> None:
        """Take note that a session has been erased, and its subscriptions with it."""

    async def subscribers(self, tenant: str | None, topic: str) -> list[Subscription]:
        """Those of a topic, oldest first."""

    def agent_of(self, session: SessionKey, name: str) -> Definition:
        """The agent of this name that can play a session. Raises `UnknownAgent`."""
