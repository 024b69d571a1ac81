"""The journal actor: the one writer of a store."""

import logging
import math
from collections.abc import Callable, Sequence
from contextlib import suppress

import trio

from greenroom.actors._errors import RuntimeClosed
from greenroom.effects._stores.errors import StoreError, StoreUnavailable
from greenroom.effects._stores.store import Store
from greenroom.effects._stores.writes import Evict, Write
from greenroom.supervision import Mailbox, Request

_logger = logging.getLogger("greenroom.store")

_WRITES_PER_COMMIT = 1000
_RETRY_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 4.0, 4.0, 4.0, 4.0)


class Ticket(Request[None]):
    """A write on its way. It lands, and `then` hears of it, even if its waiter is cancelled."""

    __slots__ = ("landed", "then", "write")

    def __init__(self, write: Write, then: Callable[[Exception | None], None] | None) -> None:
        self.write = write
        self.then = then
        self.landed = False

    async def wait_landed(self) -> None:
        """As `wait`, but it spares the scheduler a pass if the write has already landed."""
        if not self.landed:
            await self.wait()

    def settle(self, refusal: Exception | None) -> None:
        """Give the store's verdict."""
        if refusal is None:
            self.landed = True
            self.answer(None)
        else:
            self.fail(refusal)
        then, self.then = self.then, None
        if then is not None:
            then(refusal)


def _settled(write: Write, refusal: Exception | None) -> Ticket:
    ticket = Ticket(write, None)
    ticket.settle(refusal)
    return ticket


# Writes to memory are answered at once, and have no use for a ticket of their own.
_LANDED = _settled(Evict(owner=""), None)


class Journal:
    """Commits in order whatever has gathered during the last commit."""

    def __init__(self, store: Store) -> None:
        self._store = store
        # Never full, since each session, job and caller awaits its write before the next.
        self.mailbox: Mailbox[Ticket] = Mailbox(math.inf)
        self._in_hand: list[Ticket] = []
        self._ahead: list[Ticket] = []
        self._last: Ticket | None = None

    def submit(
        self, write: Write, then: Callable[[Exception | None], None] | None = None
    ) -> Ticket:
        """Queue a write, or commit it here if that takes no waiting. Raises `RuntimeClosed`.

        So `then` may be called before this returns.
        """
        if self.mailbox.closed:
            raise RuntimeClosed
        if self._last is None or self._last.done:
            try:
                verdict = self._store.write_nowait(write)
            except trio.WouldBlock:
                pass
            else:
                if then is not None:
                    then(verdict)
                return _LANDED if verdict is None else _settled(write, verdict)
        ticket = self._last = Ticket(write, then)
        self.mailbox.tell_nowait(ticket)
        return ticket

    def submit_ahead(self, write: Write) -> Ticket:
        """As `submit`, but into the next commit, for a write that may overtake any other."""
        if self.mailbox.closed or not self.mailbox.statistics().waiting:
            return self.submit(write)
        self._ahead.append(Ticket(write, None))
        return self._ahead[-1]

    async def wait_settled(self) -> None:
        """Wait until every write submitted so far has its verdict."""
        if self._last is not None:
            with suppress(Exception):  # The verdict is for whoever submitted it.
                await self._last.wait()

    @trio.lowlevel.enable_ki_protection
    async def serve(self) -> None:
        """The actor's loop. After a restart it repeats the batch in hand, which is safe."""
        while True:
            if not self._in_hand:
                queued = await self.mailbox.receive_batch(_WRITES_PER_COMMIT)
                self._in_hand, self._ahead = [*self._ahead, *queued], []
            self._settle(await self._commit([ticket.write for ticket in self._in_hand]))

    def close(self) -> None:
        """Fail the writes that were in hand when the actor stopped for good."""
        self._in_hand, self._ahead = [*self._ahead, *self._in_hand], []
        self._settle([RuntimeClosed()] * len(self._in_hand))

    def _settle(self, verdicts: Sequence[Exception | None]) -> None:
        tickets, self._in_hand = self._in_hand, []
        for ticket, verdict in zip(tickets, verdicts, strict=True):
            ticket.settle(verdict)

    async def _commit(self, batch: list[Write]) -> Sequence[Exception | None]:
        pauses = iter(_RETRY_PAUSES)
        while True:
            try:
                return await self._store.write(batch)
            except StoreError as error:
                pause = next(pauses, None)
                if pause is None or not isinstance(error, StoreUnavailable):
                    _logger.error("Gave up on %d writes: %s", len(batch), error)
                    return [error] * len(batch)
            await trio.sleep(pause)
