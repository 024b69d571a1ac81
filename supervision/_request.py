"""Messages that want an answer."""

from __future__ import annotations

from typing import Generic, Self, TypeVar

import trio

R = TypeVar("R")


class _Reply(Generic[R]):
    """The part of a request that changes, kept apart so that the request may be frozen."""

    __slots__ = ("arrived", "error", "value")

    value: R

    def __init__(self) -> None:
        self.arrived = trio.Event()
        self.error: Exception | None = None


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
        return self._request_reply.arrived.is_set()

    def answer(self, value: R) -> None:
        """Make `wait` return `value`. Does nothing if the request is done."""
        reply = self._request_reply
        if not reply.arrived.is_set():
            reply.value = value
            reply.arrived.set()

    def fail(self, error: Exception) -> None:
        """Make `wait` raise `error`. Does nothing if the request is done."""
        if not isinstance(error, Exception):
            # A Cancelled raised in another task would escape every scope there.
            raise TypeError(f"A request fails with an Exception, such as ActorStopped: {error!r}")
        reply = self._request_reply
        if not reply.arrived.is_set():
            reply.error = error
            reply.arrived.set()

    async def wait(self) -> R:
        """Return the answer or raise the error. Any task may wait, any number of times."""
        reply = self._request_reply
        await reply.arrived.wait()
        if reply.error is not None:
            raise reply.error
        return reply.value
