"""A connection that tasks share and that never blocks their loop."""

from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

import trio

from greenroom.effects._stores.errors import StoreUnavailable
from greenroom.effects._stores.postgres.line import Line
from greenroom.effects._stores.sql.database import Database

P = ParamSpec("P")
T = TypeVar("T")

_ANSWER_SECONDS = 30
_FINISH_SECONDS = 1
_CLOSE_SECONDS = 6  # A thread that is dialling cannot be cut, and gives up after five.


class Connection:
    """Runs one transaction at a time, each in a single hop to a thread.

    A cancelled task leaves at once. Its thread keeps the limiter until the transaction ends, so
    two threads are never on the connection together.
    """

    def __init__(self, line: Line) -> None:
        self._line = line
        self._one_thread = trio.CapacityLimiter(1)

    async def run(
        self, work: Callable[Concatenate[Database, P], T], *args: P.args, **kw: P.kwargs
    ) -> T:
        """Call `work` in a transaction. Raises `StoreError`."""

        def transact() -> T:
            return self._line.transact(lambda db: work(db, *args, **kw))

        # Keepalives miss a server that has hung, or a proxy that answers them in its place.
        with trio.move_on_after(_ANSWER_SECONDS):
            for pause in self._line.role.pauses:
                try:
                    return await self._in_thread(transact)
                except StoreUnavailable:
                    await trio.sleep(pause)
            return await self._in_thread(transact)
        self._line.cut()
        raise StoreUnavailable(
            f"The store {self._line.address} is unavailable: it gave no answer in "
            f"{_ANSWER_SECONDS} seconds. Check the server and the network."
        )

    async def aclose(self) -> None:
        """Give the running transaction a moment, fail the rest, and close even if cancelled."""
        self._line.closed = True
        for seconds in (_FINISH_SECONDS, _CLOSE_SECONDS):
            with trio.move_on_after(seconds, shield=True):
                async with self._one_thread:
                    self._line.hang_up()
                    return
            self._line.cut()

    async def _in_thread(self, work: Callable[[], T]) -> T:
        return await trio.to_thread.run_sync(work, limiter=self._one_thread, abandon_on_cancel=True)
