"""An actor's queue of messages."""

from __future__ import annotations

import math
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar, cast

import trio

from greenroom.supervision._checks import check_count
from greenroom.supervision._errors import ActorStopped
from greenroom.supervision._request import Request
from greenroom.supervision._statistics import MailboxStatistics

T = TypeVar("T")
R = TypeVar("R")

_CLOSED = "The actor has stopped and its mailbox is closed."


class Mailbox(Generic[T]):
    """A queue of up to `capacity` messages, which outlives restarts of the actor that reads it.

    `math.inf` is for senders that are bounded by construction. Once the mailbox is closed,
    sending and receiving raise `ActorStopped`.
    """

    __slots__ = ("_closed", "_receiver", "_sender", "_unread")

    def __init__(self, capacity: int | float) -> None:
        if capacity != math.inf:
            check_count("capacity", capacity, least=0)
        self._sender, self._receiver = trio.open_memory_channel[T](capacity)
        self._closed = False
        # Never too low, so at 0 a reader is spared the cost of a WouldBlock.
        self._unread = 0

    @property
    def closed(self) -> bool:
        """Whether `close` has been called."""
        return self._closed

    async def tell(self, message: T) -> None:
        """Send `message`, waiting for room. If this is cancelled, nothing was sent."""
        self._unread += 1
        try:
            await self._sender.send(message)
        except BaseException as error:
            self._unread -= 1
            if isinstance(error, trio.ClosedResourceError):
                raise ActorStopped(_CLOSED) from None
            raise

    def tell_nowait(self, message: T) -> None:
        """Send `message`, or raise `trio.WouldBlock` if the mailbox is full."""
        if self._closed:
            raise ActorStopped(_CLOSED)
        self._sender.send_nowait(message)
        self._unread += 1

    async def ask(self, request: Request[R]) -> R:
        """Send `request` and wait for its answer. Cancelling does not take back what was sent."""
        message = cast("T", request)
        # Waiting for the answer yields to the scheduler, so sending need not.
        await trio.lowlevel.checkpoint_if_cancelled()
        if not self._offer(message):
            await self.tell(message)
        return await request.wait()

    async def receive(self) -> T:
        """Take the next message, waiting for one. If this is cancelled, nothing was taken."""
        try:
            message = await self._receiver.receive()
        except trio.EndOfChannel:
            raise ActorStopped(_CLOSED) from None
        self._unread -= 1
        return message

    async def receive_batch(self, limit: int = 256) -> list[T]:
        """Wait for one message, then take what else is there, up to `limit` in all.

        The whole batch costs one pass of the scheduler.
        """
        if limit < 1:
            raise ValueError(f"limit={limit!r}: give a whole number, 1 or more.")
        return self._fill([await self.receive()], limit)

    def drain(self) -> list[T]:
        """Take every message there is, those of blocked senders included, without waiting."""
        return self._fill([], math.inf)

    async def serve(self, handler: Callable[[T], Awaitable[object]]) -> None:
        """Pass each message to `handler`, one at a time, and return when the mailbox is closed.

        If the handler raises or is cancelled, that propagates, and an unanswered request in its
        hands fails with `ActorStopped`. A handler that returns may still answer later.
        """
        while True:
            try:
                message = await self.receive()
            except ActorStopped:
                return
            try:
                await handler(message)
            except BaseException as ending:
                if isinstance(message, Request):
                    message.fail(_interrupted_by(ending))
                raise
            # An idle actor should not keep its last message alive.
            del message

    @property
    def is_awaited(self) -> bool:
        """Whether a task is blocked on it. That ends as a message is sent, before the task runs."""
        return self._sender.statistics().tasks_waiting_receive > 0

    def close(self) -> None:
        """Refuse blocked and later senders, fail the requests left and drop the other messages."""
        self._closed = True
        # Before draining, which would let the blocked senders in.
        self._sender.close()
        for message in self.drain():
            if isinstance(message, Request):
                message.fail(ActorStopped("The actor stopped before it read this request."))

    def statistics(self) -> MailboxStatistics:
        """How full the mailbox is now."""
        channel = self._sender.statistics()
        return MailboxStatistics(
            waiting=channel.current_buffer_used,
            capacity=channel.max_buffer_size,
            blocked_senders=channel.tasks_waiting_send,
        )

    def _offer(self, message: T) -> bool:
        try:
            self.tell_nowait(message)
        except trio.WouldBlock:
            return False
        return True

    def _fill(self, batch: list[T], limit: float) -> list[T]:
        try:
            while self._unread and len(batch) < limit:
                batch.append(self._receiver.receive_nowait())
                self._unread -= 1
        except (trio.WouldBlock, trio.EndOfChannel):
            pass
        return batch


def _interrupted_by(ending: BaseException) -> ActorStopped:
    if not isinstance(ending, Exception):
        return ActorStopped("The actor was stopped while it handled this request.")
    error = ActorStopped("The actor crashed while it handled this request.")
    error.__cause__ = ending
    return error
