"""The runs that a server has started."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Unpack

import anyio
import trio
from anyio.abc import TaskGroup

from greenroom._http.errors import HttpError, refusing_bad_values
from greenroom._http.waiting import race
from greenroom._server.capacity import Capacity, Place
from greenroom.actors._runtime.core import Core
from greenroom.actors._runtime.run import Run
from greenroom.actors._runtime.session import RunOptions, Session
from greenroom.actors._runtime.status import RunStatus, status, wait_asking
from greenroom.effects._errors import GreenroomError
from greenroom.effects._stores.records import RunRequest

_START_SECONDS = 30
_FIRST_LOOK_SECONDS = 0.1
_UNWATCHED_FIRST_LOOK_SECONDS = 5.0
_CALLBACK_SECONDS = 5.0


class Runs:
    """Each counts against the capacity until it is at rest: it has ended, or awaits a person."""

    def __init__(self, capacity: Capacity, tasks: TaskGroup) -> None:
        self._capacity = capacity
        self._tasks = tasks
        self._places: dict[str, Place] = {}
        self._closed = False

    def close(self) -> None:
        """Stop counting. The runs are the runtime's, and go on."""
        self._closed = True
        self._tasks.cancel_scope.cancel()

    async def start(
        self,
        tenant: str | None,
        session: Session[object],
        prompt: str,
        **options: Unpack[RunOptions],
    ) -> Run:
        """As `Session.start`, if there is room. Raises `HttpError`."""
        place = self._capacity.for_run(tenant, session.id)
        try:
            run = await _in_time(lambda: session.start(prompt, **options))
        except BaseException:
            place.leave()
            raise
        if not self._closed and self._places.setdefault(run.id, place) is place:
            self._tasks.start_soon(self._count, run, name=f"count {run.id}")
        else:
            place.leave()  # Its key may have found a run that is counted already.
        return run

    async def wait_at_rest(self, run: Run, *, pause: float = _FIRST_LOOK_SECONDS) -> RunStatus:
        """A run that ends within the first `pause` costs no look at the store."""

        async def ended() -> RunStatus:
            return RunStatus(state="ended", outcome=await run.wait())

        async def left_to_a_person() -> RunStatus:
            await anyio.sleep(pause)
            return await run._link.call(_wait_left_to_a_person, run._request) or await ended()

        at_rest = await race(ended, left_to_a_person)
        self.discount(run)
        return at_rest

    def discount(self, run: Run) -> None:
        """Call this before a client hears that a run is at rest, so that its next one has room."""
        if place := self._places.pop(run.id, None):
            place.leave()

    async def _count(self, run: Run) -> None:
        try:
            # Whoever asks after the run meets the same error, and is told.
            with suppress(GreenroomError):
                await self.wait_at_rest(run, pause=_UNWATCHED_FIRST_LOOK_SECONDS)
        finally:
            self.discount(run)


async def _wait_left_to_a_person(core: Core, request: RunRequest) -> RunStatus | None:
    """None if the run has ended. An `approve=` callback first has a while to answer by itself."""
    while (found := await wait_asking(core, request)).state != "ended":
        if core.options.approve is None:
            return found
        await trio.sleep(_CALLBACK_SECONDS)
        later = await status(core, request)
        if set(later.approval_ids) & set(found.approval_ids):
            return later
    return None


async def _in_time(start: Callable[[], Awaitable[Run]]) -> Run:
    with anyio.move_on_after(_START_SECONDS), refusing_bad_values():
        return await start()
    problem = f"The run could not be queued in {_START_SECONDS} seconds, and will not be."
    raise HttpError(503, "overloaded", f"{problem} Try again later, with a new key.")
