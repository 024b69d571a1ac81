"""One watcher's place in a run's events."""

import math
from collections import deque
from itertools import islice

from greenroom.actors._runs.events import Event, Observed, Replied, RunEnded, TextDelta, TextReset
from greenroom.actors._runs.feed import Feed
from greenroom.actors._watching.translation import event_of, run_ended
from greenroom.effects._stores.records import RunRequest
from greenroom.effects._stores.store import Store
from greenroom.kernel import RunResult
from greenroom.kernel._values.messages import clean_text

_RECORDS_PER_READ = 64


class Cursor:
    """Merges the stored events, the notes and the draft of a run into one sequence, in `ready`.

    From the moment that it follows a feed, the deltas before each `Replied` add up to its text,
    even if the model did not stream or the watcher was too slow to see it do so.
    """

    def __init__(self, run: RunRequest, after: int) -> None:
        self.ready: deque[Event] = deque()
        self.ended = False
        self._run = run
        self._position = after
        self._feed: Feed | None = None
        self._followed_from = 0
        self._notes_seen = 0
        self._draft: list[str] = []
        self._shown: list[str] = []

    def follow(self, feed: Feed) -> None:
        """Take text and notes from a live run."""
        if feed is not self._feed:
            if self._feed is None:
                self._followed_from = feed.latest
            feed.keep_notes()
            self._feed = feed
            self._notes_seen = feed.note_count

    async def read_live(self, feed: Feed, store: Store) -> None:
        """Move on by whatever is new, or wait until something may be."""
        self.follow(feed)
        latest = feed.latest
        if latest > self._position:
            if not await self.read_stored(store, up_to=latest):
                self._position = latest
            return
        self._take_notes(before=self._position + 1)
        if latest == self._position:
            self._take_draft(feed.draft)
        if not self.ready:
            await feed.wait_changed()

    async def read_stored(self, store: Store, *, up_to: float = math.inf) -> bool:
        """Move on by the next stored events, and say whether there were any.

        The store can be a moment ahead of a live run. Stopping at what the run has announced means
        that a child exists by the time that anyone hears of it.
        """
        before = self._position
        records = await store.records(self._run.id, after=self._position, limit=_RECORDS_PER_READ)
        for record in records:
            for number, observation in enumerate(record.observations, record.first):
                if self._position < number <= up_to:
                    self._take_stored(event_of(observation, number, self._run), number)
        return self._position > before

    def end(self, result: RunResult) -> None:
        """Close the sequence of a run that has no more stored events."""
        self.ended = True
        if self._position == 0:  # It was cancelled in the queue, and has no journal.
            self.ready.append(run_ended(result, 1, self._run))

    def _take_stored(self, event: Event | None, number: int) -> None:
        self._take_notes(before=number)
        if isinstance(event, Replied) and self._feed and number > self._followed_from:
            shown = clean_text("".join(self._shown))
            if not event.reply.startswith(shown):
                self._reset()
                shown = ""
            self._show(event.reply[len(shown) :])
            self._shown = []
        if not isinstance(event, Observed):  # A signal, say, may come in the middle of a reply.
            self._reset()
        self._position = number
        if event is not None:
            self.ready.append(event)
            self.ended = isinstance(event, RunEnded)

    def _take_notes(self, *, before: int) -> None:
        feed = self._feed
        if feed is None or not feed.notes:
            return
        first_kept = feed.note_count - len(feed.notes)
        self._notes_seen = max(self._notes_seen, first_kept)
        for note in islice(feed.notes, self._notes_seen - first_kept, None):
            if note.id >= before:
                break
            self.ready.append(note)
            self._notes_seen += 1

    def _take_draft(self, draft: list[str]) -> None:
        if draft is not self._draft:
            self._draft = draft
            self._reset()
        pieces = draft[len(self._shown) :]
        self._shown += pieces
        self._show("".join(pieces))

    def _show(self, text: str) -> None:
        if text:
            delta = TextDelta(id=self._position, run_id=self._run.id, text=clean_text(text))
            self.ready.append(delta)

    def _reset(self) -> None:
        if self._shown:
            self._shown = []
            self.ready.append(TextReset(id=self._position, run_id=self._run.id))
