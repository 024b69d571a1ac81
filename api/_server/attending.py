"""A client that attends a run: what happens when it leaves, and when the server stops."""

from collections.abc import Awaitable, Callable
from typing import Literal, TypeAlias, TypeVar

import anyio
from starlette.requests import ClientDisconnect

from greenroom._http.errors import interrupted
from greenroom._http.waiting import DRAINING, race, while_connected
from greenroom._server.exchange import Exchange
from greenroom._server.streams import EventStream, EventWriter, kept_alive
from greenroom.actors._runs.events import ApprovalDecided, ApprovalRequested, Event, RunEnded
from greenroom.actors._runtime.run import Run

T = TypeVar("T")

OnDisconnect: TypeAlias = Literal["continue", "cancel"]


class Attendance:
    """Only the client's own leaving cancels a run. A server that stops leaves it resumable."""

    def __init__(self, exchange: Exchange, run: Run, on_disconnect: OnDisconnect) -> None:
        self._exchange = exchange
        self._run = run
        self._on_disconnect = on_disconnect
        self._open_requests: set[str] = set()

    async def wait(self, work: Callable[[], Awaitable[T]]) -> T:
        """Do `work` for as long as the client stays. Raises `ClientDisconnect` or `HttpError`."""
        request = self._exchange.request
        try:
            return await while_connected(request, lambda: self._unless_stranded(work))
        except ClientDisconnect:
            if self._on_disconnect == "cancel" and not await self._awaits_a_person():
                await self._run.cancel()
                self._exchange.runs.discount(self._run)
            raise

    def stream(
        self, show: Callable[[EventWriter, Event], Awaitable[None]], *, after: int = 0
    ) -> EventStream:
        """The reply in which each event of the run is given to `show`."""
        # From here on, so that no text is missed while the headers are sent.
        events = self._run.events(after=after)

        async def relay(writer: EventWriter) -> None:
            async for event in events:
                self._note(event)
                await show(writer, event)

        async def produce(writer: EventWriter) -> None:
            await self.wait(lambda: kept_alive(writer, lambda: relay(writer)))

        return EventStream(produce, **{"X-Greenroom-Run": self._run.id})

    def _note(self, event: Event) -> None:
        if isinstance(event, ApprovalRequested):
            self._open_requests.add(event.request_id)
        elif isinstance(event, ApprovalDecided):
            self._open_requests.discard(event.request_id)
        elif isinstance(event, RunEnded):
            self._exchange.runs.discount(self._run)

    async def _awaits_a_person(self) -> bool:
        # A client may leave in order to answer, and its answer may be in the store by now.
        return bool(self._open_requests) or (await self._run.status()).state == "waiting"

    async def _unless_stranded(self, work: Callable[[], Awaitable[T]]) -> T:
        """A server that is draining lets a run finish, but does not wait for a person."""
        if (draining := self._exchange.request.scope.get(DRAINING)) is None:
            return await work()

        async def stranded() -> T:
            await draining.wait()
            if (await self._exchange.runs.wait_at_rest(self._run)).state == "ended":
                await anyio.sleep_forever()
            raise interrupted()

        return await race(work, stranded)
