"""Messages that want an answer."""

from __future__ import annotations

from typing import Generic, Self, TypeVar

import trio

from greenroom.supervision._waiters import Waiters

R = TypeVar("R")


class _Reply(Generic[R]):
    """The part of a request that changes, kept apart so that the request may be frozen."""

    __slots__ = ("done", "error", "value", "waiters")

    value: R

    def __init__(self) -> None:
        self.done = False
        self.error: Exception | None = None
        self.waiters: Waiters[None] = Waiters()


class Request(Generic[R]):
    """The base of a message that is answered once, with an `R` or an error.

    A subclass may be a plain class, a dataclass or an attrs class, frozen or not.
    """

    __slots__ = ("_request_reply",)

    _request_reply: _Reply[R]

    # Not __init__, because a generated __init__ does not call the one of its base.
    def __new__(cls, /, *args: object, **kwargs: object) -> Self:
        request = super().__new__(cls)
        object.__setattr__(request, "_request_reply", _Reply())
        return request

    @property
    def done(self) -> bool:
        """Whether the request has been answered or failed."""
        return self._request_reply.done

    @trio.lowlevel.enable_ki_protection
    def answer(self, value: R) -> None:
        """Make `wait` return `value`. Does nothing if the request is done."""
        reply = self._request_reply
        if not reply.done:
            reply.done, reply.value = True, value
            reply.waiters.wake_all()

    @trio.lowlevel.enable_ki_protection
    def fail(self, error: Exception) -> None:
        """Make `wait` raise `error`. Does nothing if the request is done."""
        if not isinstance(error, Exception):
            # A Cancelled raised in another task would escape every scope there.
            raise TypeError(f"A request fails with an Exception, such as ActorStopped: {error!r}")
        reply = self._request_reply
        if not reply.done:
            reply.done, reply.error = True, error
            reply.waiters.wake_all()

    @trio.lowlevel.enable_ki_protection
    async def wait(self) -> R:
        """Return the answer or raise the error. Any task may wait, any number of times."""
        reply = self._request_reply
        if reply.done:
            await trio.lowlevel.checkpoint()
        else:
            await reply.waiters.wait(None)
        if reply.error is not None:
            raise reply.error
        return reply.value
