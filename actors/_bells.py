"""Wakes whoever waits for the store to say something new."""

from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

import trio

from greenroom.effects._stores.records import SessionKey


class Bells:
    """A bell says only that it is worth looking again. Listen first and then look, to miss nothing.

    There is one for each tree, by its root, and one for each viewer's `feed`. Requests have
    `approvals`, of a viewer and of a root.
    """

    def __init__(self) -> None:
        self._events: dict[Hashable, trio.Event] = {}
        self._listeners: Counter[Hashable] = Counter()

    @property
    def has_listeners(self) -> bool:
        """Whether anyone waits for anything."""
        return bool(self._listeners)

    @contextmanager
    def listening(self, topic: Hashable) -> Iterator[trio.Event]:
        """An event that the next ring for `topic` sets."""
        self._listeners[topic] += 1
        try:
            yield self._events.setdefault(topic, trio.Event())
        finally:
            self._listeners[topic] -= 1
            if not self._listeners[topic]:
                del self._listeners[topic]
                self._events.pop(topic, None)

    def ring(self, topic: Hashable) -> None:
        """Wake those who listen for `topic`."""
        if self._events and (event := self._events.pop(topic, None)) is not None:
            event.set()

    def announce(self, root: SessionKey, *, approval: bool) -> None:
        """Ring for a tree's new entry in the feed, for its tenant and for the operator."""
        if approval:
            self.ring(("approvals", root))
        for viewer in (root.tenant, None):
            self.ring(("feed", viewer))
            if approval:
                self.ring(("approvals", viewer))

    def ring_all(self) -> None:
        """Wake everyone."""
        for topic in list(self._events):
            self.ring(topic)
