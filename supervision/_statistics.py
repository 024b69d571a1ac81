"""The frozen snapshots that `statistics()` methods return."""

from __future__ import annotations

import enum
from collections.abc import Iterator

import attrs

_CHILDREN_SHOWN = 20


@attrs.frozen
class MailboxStatistics:
    """The messages `waiting` in a mailbox, its `capacity`, and the senders waiting for room."""

    waiting: int
    capacity: int | float
    blocked_senders: int

    def __str__(self) -> str:
        blocked = f" +{self.blocked_senders} blocked" if self.blocked_senders else ""
        return f"{self.waiting}/{self.capacity}{blocked}"


@attrs.frozen
class LimiterStatistics:
    """A limiter's `total` permits, those `held`, the tasks `waiting`, and the `keys` of both."""

    total: int
    held: int
    waiting: int
    keys: int


class ActorState(enum.StrEnum):
    """Where an actor is in its life. A `RESTARTING` one has ended and waits to start again."""

    STARTING = "starting"
    RUNNING = "running"
    RESTARTING = "restarting"
    STOPPING = "stopping"
    STOPPED = "stopped"


@attrs.frozen
class ActorStatistics:
    """An actor and everything beneath it. `str()` draws the tree.

    `restarts` counts how often this actor was started again by the one above it.
    """

    name: str
    state: ActorState
    restarts: int = 0
    mailbox: MailboxStatistics | None = None
    children: tuple[ActorStatistics, ...] = ()

    def __str__(self) -> str:
        return "\n".join(self._lines(""))

    def _lines(self, indent: str) -> Iterator[str]:
        # A name may come from outside, and must not forge a line or drive a terminal.
        name = self.name if self.name.isprintable() else repr(self.name)
        line = f"{indent}{name}: {self.state}"
        if self.restarts:
            line += f", restarts {self.restarts}"
        if self.mailbox is not None:
            line += f", mailbox {self.mailbox}"
        yield line
        for child in self.children[:_CHILDREN_SHOWN]:
            yield from child._lines(indent + "  ")
        if len(self.children) > _CHILDREN_SHOWN:
            yield f"{indent}  ... and {len(self.children) - _CHILDREN_SHOWN} more"
