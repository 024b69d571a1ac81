"""The handle of a run, and of its events."""

from contextlib import suppress
from typing import Final, Generic, Self

from attrs import evolve

from greenroom.actors._agents.definition import Output
from greenroom.actors._errors import Unloaded
from greenroom.actors._inputs import checked_cursor
from greenroom.actors._runs.events import Event, RunEnded
from greenroom.actors._runs.live import LiveRun
from greenroom.actors._runs.outcome import Outcome
from greenroom.actors._runtime import following
from greenroom.actors._runtime.link import Link
from greenroom.actors._runtime.status import RunStatus, status
from greenroom.actors._watching.cursor import Cursor
from greenroom.effects._bridge.entries import checkpoint
from greenroom.effects._stores.records import RunRequest
from greenroom.effects._tools.output_type import OutputType
from greenroom.kernel import CancelReason


class Run(Generic[Output]):
    """One message and all the work that follows from it. `agent` is the name of its agent."""

    def __init__(
        self, link: Link, request: RunRequest, output_type: OutputType | None = None
    ) -> None:
        self.id: Final = request.id
        self.session_id: Final = request.session.id
        self.agent: Final = request.path[-1]
        self._link = link
        self._request = request
        self._outcome: Outcome | None = None
        # Held so that the outcome can still be read once the runtime has closed.
        self._ending = live.ending if (live := self._live()) else None
        known = live.role.output if live else link.core.options.roster.output_type_of(request)
        self._output_type = output_type or known

    @property
    def children(self) -> list["Run"]:
        """The sub-agent runs that are live in this runtime. Each can be cancelled alone."""
        live = self._live()
        children = live.children.values() if live else ()
        return [Run(self._link, child.request) for child in children]

    async def wait(self) -> Outcome[Output]:
        """Wait for the end. Cancelling this wait leaves the run alone."""
        if self._link.core.closed and self._ending is not None and self._outcome is None:
            with suppress(Unloaded):
                self._outcome = await self._link.on_trio(self._ending.wait)
        if self._outcome is None or not self._link.core.closed:
            self._outcome = await self._link.call(following.wait, self._request)
        return self._outcome._read_as(self._output_type)

    async def cancel(self) -> Outcome[Output]:
        """End the run, and return once every descendant has stopped and the ending is stored.

        A run that has already ended keeps its outcome.
        """
        outcome = await self._link.call(following.wait, self._request, CancelReason.USER)
        return outcome._read_as(self._output_type)

    async def status(self) -> RunStatus:
        """Whether it is queued, running, waiting for a person or has ended. It waits for none."""
        found = await self._link.call(status, self._request)
        return evolve(found, outcome=found.outcome and found.outcome._read_as(self._output_type))

    def events(self, *, after: int = 0) -> "RunEvents":
        """Watch the run: the stored events with an id above `after`, then all that follow."""
        cursor = Cursor(self._request, checked_cursor(after))
        if live := self._live():
            cursor.follow(live.feed)
        return RunEvents(self, cursor)

    def _live(self) -> LiveRun | None:
        return self._link.core.services.runs.get(self.id)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Run) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"<Run {self.id} of {self.agent}>"


class RunEvents:
    """The events of `run`, for `async for`. It holds nothing open, so leave it at any point."""

    def __init__(self, run: Run, cursor: Cursor) -> None:
        self.run: Final = run
        self._cursor = cursor

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        cursor = self._cursor
        await checkpoint()
        while not cursor.ready:
            if cursor.ended:
                raise StopAsyncIteration
            await self.run._link.call(following.advance, self.run._request, cursor)
        event = cursor.ready.popleft()
        if isinstance(event, RunEnded):
            return evolve(event, outcome=event.outcome._read_as(self.run._output_type))
        return event

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        return None
