"""Sends, asks and publishes, for code and for tools alike."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

import trio

from greenroom.actors._agents.definition import Definition
from greenroom.actors._errors import SessionBusy, UnknownAgent
from greenroom.actors._messages.courier import Courier
from greenroom.actors._messages.cycles import find_cycle
from greenroom.actors._messages.errors import Deadlock, MessageRefused
from greenroom.actors._messages.outgoing import Outgoing
from greenroom.actors._runs.live import LiveRun
from greenroom.actors._runs.outcome import Outcome
from greenroom.effects._errors import GreenroomError
from greenroom.effects._host import Host
from greenroom.effects._stores.records import (
    RunRequest,
    SessionKey,
    Subscription,
    asked_run_id,
    effect_id_of,
)
from greenroom.effects._stores.store import Store
from greenroom.supervision import cleanup_scope

_CANCELLING_SECONDS = 30.0
_DELIVERIES_AT_ONCE = 256


class PostOffice:
    """The runtime's link gives it a `courier` before anything runs."""

    courier: Courier

    def __init__(self, store: Store, host: Host) -> None:
        self._store = store
        self._host = host

    async def send(self, message: Outgoing, to: SessionKey, agent: Definition) -> RunRequest:
        """Store a message, and give the run that it is. Raises `MessageRefused`."""
        return await self._deliver(message.to(to, agent, self._host), agent, message.deps)

    async def ask(
        self,
        message: Outgoing,
        to: SessionKey,
        agent: Definition,
        *,
        on_stored: Callable[[], None] = lambda: None,
        will_resume: Callable[[], bool] = lambda: False,
    ) -> Outcome:
        """Store a message and wait for the end of its run. Raises `MessageRefused`.

        If the wait is cancelled so is the run, unless the asker `will_resume` and wait again.
        """
        request = message.to(to, agent, self._host, awaited=True)
        try:
            cycle = await self._cycle(message, to)
            # A question that a crash interrupted is stored, and may have been answered.
            if cycle and not (request.key and await self._store.run_by_key(to, request.key)):
                raise Deadlock(cycle)
            request = await self._deliver(request, agent, message.deps)
            on_stored()
            if cycle := await self._cycle(message, to):
                # The reply may have come meanwhile, and the other question only after it.
                if (outcome := await self.courier.cancel(request)).cancel_reason is not None:
                    raise Deadlock(cycle)
                return outcome
            return await self.courier.wait(request)
        except (trio.Cancelled, KeyboardInterrupt):
            if not will_resume():
                with cleanup_scope(_CANCELLING_SECONDS), suppress(GreenroomError):
                    await self.courier.cancel(request)
            raise

    async def withdraw_questions(self, asker: LiveRun, call_ids: Iterable[str]) -> None:
        """Cancel and await the runs that these calls began before a restart, and left unfinished.

        No job of the asker is waiting for them, so none can do it as `ask` does.
        """

        async def withdraw(call_id: str) -> None:
            with suppress(GreenroomError):
                asked = await self._store.run(asked_run_id(effect_id_of(asker.request.id, call_id)))
                if asked is not None and asked.result is None:
                    await self.courier.cancel(asked.request)

        with trio.move_on_after(_CANCELLING_SECONDS):
            async with trio.open_nursery() as nursery:
                for call_id in call_ids:
                    nursery.start_soon(withdraw, call_id, name=f"withdraw {call_id}")

    async def publish(self, message: Outgoing, topic: str) -> list[RunRequest]:
        """Store a message for each subscriber but its sender.

        Raises `MessageRefused` if any cannot take it, once all the others have it.
        """
        subscribers = await self.courier.subscribers(message.tenant, topic)
        others = [each for each in subscribers if each.session.id != message.sender]
        results: dict[str, RunRequest | Exception] = {}

        async def deliver_from(queue: Iterator[Subscription]) -> None:
            for subscriber in queue:
                to = subscriber.session
                try:
                    agent = self.courier.agent_of(to, subscriber.agent)
                    request = message.to(to, agent, self._host, topic=topic)
                    results[to.id] = await self._deliver(request, agent, message.deps)
                except (GreenroomError, ValueError) as error:
                    results[to.id] = error

        async with trio.open_nursery() as nursery:
            queue = iter(others)
            for _ in range(min(len(others), _DELIVERIES_AT_ONCE)):
                nursery.start_soon(deliver_from, queue, name=f"publish on {topic}")
        if unknown := {e for e in others if isinstance(results[e.session.id], UnknownAgent)}:
            # The agent of one that has unsubscribed meanwhile is forgotten, which is no failure.
            gone = unknown.difference(await self.courier.subscribers(message.tenant, topic))
            others = [each for each in others if each not in gone]
        return _all_delivered({each.session.id: results[each.session.id] for each in others})

    async def _deliver(self, request: RunRequest, agent: Definition, deps: object) -> RunRequest:
        try:
            return await self.courier.start(request, agent, deps)
        except SessionBusy as full:
            raise MessageRefused(str(full), recipients=[request.session.id]) from None

    async def _cycle(self, message: Outgoing, to: SessionKey) -> list[str] | None:
        """Only a question from inside a run holds its session up."""
        run = message.run
        return await find_cycle(self._store, run.request.root, to) if run else None


def _all_delivered(results: dict[str, RunRequest | Exception]) -> list[RunRequest]:
    errors = {id: result for id, result in results.items() if isinstance(result, Exception)}
    for error in errors.values():
        if not isinstance(error, MessageRefused | UnknownAgent | ValueError):
            raise error
    for id, error in errors.items():
        raise MessageRefused(
            f"The message reached {len(results) - len(errors)} of {len(results)} subscribers. "
            f"The first that it did not reach is {id!r}. {error}",
            recipients=list(errors),
        )
    return [result for result in results.values() if isinstance(result, RunRequest)]
