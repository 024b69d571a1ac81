"""What a live run has to show that is not in the store."""

from collections import deque

import trio

from greenroom.actors._runs.events import Event

_NOTES_KEPT = 256


class Feed:
    """Watchers pull from here and from the store, so a slow one queues nothing and delays nobody.

    `latest` is the number of the newest stored observation, and `draft` the pieces of the reply
    that the model is writing. `notes` are the newest events that are never stored.
    """

    __slots__ = ("_changed", "draft", "latest", "note_count", "notes")

    def __init__(self) -> None:
        self.latest = 0
        self.draft: list[str] = []
        self.notes: deque[Event] | None = None
        self.note_count = 0
        self._changed: trio.Event | None = None

    def keep_notes(self) -> None:
        """Called by the first watcher; until then notes cost nothing."""
        if self.notes is None:
            self.notes = deque(maxlen=_NOTES_KEPT)

    def note(self, event: Event) -> None:
        """Show an event that is not stored."""
        if self.notes is not None:
            self.notes.append(event)
            self.note_count += 1
            self.wake()

    def begin_draft(self) -> list[str]:
        """Drop the text so far, and give the list in which to collect the next attempt's."""
        self.draft = []
        self.wake()
        return self.draft

    def advance(self, latest: int, *, is_writing: bool = False) -> None:
        """Announce stored observations. Any draft is among them, unless the model `is_writing`."""
        if latest != self.latest:
            self.latest = latest
            if is_writing:
                self.wake()
            else:
                self.begin_draft()

    def wake(self) -> None:
        """Have the watchers look again."""
        if self._changed is not None:
            self._changed.set()
            self._changed = None

    async def wait_changed(self) -> None:
        """Wait for the next `wake`."""
        if self._changed is None:
            self._changed = trio.Event()
        await self._changed.wait()
