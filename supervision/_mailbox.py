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
from greenroom.supervision._waiters import Waiters

T = TypeVar("T")
R = TypeVar("R")

_CLOSED = "The actor has stopped and its mailbox is closed."


class Mailbox(Generic[T]):
    """A queue of up to `capacity` messages, which outlives restarts of the actor that reads it.

    `math.inf` is for senders that are bounded by construction. Once the mailbox is closed,
    sending and receiving raise `ActorStopped`.
    """

    __slots__ = ("_capacity", "_closed", "_messages", "_readers", "_senders")

    def __init__(self, capacity: int | float) -> None:
        if capacity != math.inf:
            check_count("capacity", capacity, least=0)
        self._capacity = capacity
        self._closed = False
        self._messages: list[T] = []  # An empty deque is ten times as large, in every session.
        # A reader leaves an empty batch to be filled, and a sender its message to be taken.
        self._readers: Waiters[list[T]] = Waiters()
        self._senders: Waiters[list[T]] = Waiters()

    @property
    def closed(self) -> bool:
        """Whether `close` has been called."""
        return self._closed

    @trio.lowlevel.enable_ki_protection
    async def tell(self, message: T) -> None:
        """Send `message`, waiting for room. If this is cancelled, nothing was sent."""
        await trio.lowlevel.checkpoint_if_cancelled()
        if self._offer(message):
            await trio.lowlevel.cancel_shielded_checkpoint()
            return
        unsent = [message]
        await self._senders.wait(unsent)
        if unsent:
            raise ActorStopped(_CLOSED)

    @trio.lowlevel.enable_ki_protection
    def tell_nowait(self, message: T) -> None:
        """Send `message`, or raise `trio.WouldBlock` if the mailbox is full."""
        if self._closed:
            raise ActorStopped(_CLOSED)
        if self._readers:
            self._readers.wake_first().append(message)
        elif len(self._messages) < self._capacity:
            self._messages.append(message)
        else:
            raise trio.WouldBlock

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
        [message] = await self.receive_batch(1)
        return message

    @trio.lowlevel.enable_ki_protection
    async def receive_batch(self, limit: int = 256) -> list[T]:
        """Wait for one message, then take what else is there, up to `limit` in all.

        The whole batch costs one pass of the scheduler.
        """
        if limit < 1:
            raise ValueError(f"limit={limit!r}: give a whole number, 1 or more.")
        batch: list[T] = []
        if self._messages or self._senders or self._closed:
            await trio.lowlevel.checkpoint_if_cancelled()
            batch += self._take(1)
            await trio.lowlevel.cancel_shielded_checkpoint()
        else:
            await self._readers.wait(batch)
        if not batch:
            raise ActorStopped(_CLOSED)
        if self._messages or self._senders:
            batch += self._take(limit - 1)
        return batch

    def drain(self) -> list[T]:
        """Take every message there is, those of blocked senders included, without waiting."""
        waiting = len(self._messages) + len(self._senders)
        return self._take(waiting) if waiting else []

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
        return bool(self._readers)

    @trio.lowlevel.enable_ki_protection
    def close(self) -> None:
        """Refuse blocked and later senders, fail the requests left and drop the other messages."""
        self._closed = True
        self._readers.wake_all()
        self._senders.wake_all()  # Before draining, which would let them in.
        for message in self.drain():
            if isinstance(message, Request):
                message.fail(ActorStopped("The actor stopped before it read this request."))

    def statistics(self) -> MailboxStatistics:
        """How full the mailbox is now."""
        return MailboxStatistics(
            waiting=len(self._messages),
            capacity=self._capacity,
            blocked_senders=len(self._senders),
        )

    def _offer(self, message: T) -> bool:
        try:
            self.tell_nowait(message)
        except trio.WouldBlock:
            return False
        return True

    @trio.lowlevel.enable_ki_protection
    def _take(self, count: int) -> list[T]:
        """Up to `count` messages. Blocked senders are let in for as many."""
        messages = self._messages
        while self._senders and len(messages) < self._capacity + count:
            messages.append(self._senders.wake_first().pop())
        taken = messages[:count]
        del messages[:count]
        return taken


def _interrupted_by(ending: BaseException) -> ActorStopped:
    if not isinstance(ending, Exception):
        return ActorStopped("The actor was stopped while it handled this request.")
    error = ActorStopped("The actor crashed while it handled this request.")
    error.__cause__ = ending
    return error
