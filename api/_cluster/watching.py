"""Brings a watcher what a live run on another worker has not stored: its text and its notes."""

import zlib
from collections.abc import Iterable
from contextlib import suppress

import trio
from attrs import frozen

from greenroom._cluster.errors import ClusterError
from greenroom._cluster.peers import Peers
from greenroom.actors._ownership.steward import POLL_SECONDS
from greenroom.actors._runs.events import BudgetEmpty, Event
from greenroom.actors._runs.feed import Feed
from greenroom.actors._runs.live import LiveRun
from greenroom.actors._runtime.core import Core
from greenroom.effects._stores.records import RunRequest

_LONGEST_POLL_SECONDS = 2.0
_SLACK_SECONDS = 1.0


@frozen(kw_only=True)
class Mark:
    """How much of a feed a watcher has. Its draft has this `length` and `checksum`."""

    latest: int
    length: int
    checksum: int
    note_count: int
    wait: BudgetEmpty | None


@frozen(kw_only=True)
class Glimpse:
    """What a feed has beyond a mark. Its `text` either `continues` the draft or replaces it."""

    mark: Mark
    text: str
    continues: bool
    notes: tuple[Event, ...]


_NOTHING_SEEN = Mark(latest=-1, length=0, checksum=0, note_count=0, wait=None)


class Mirror(Feed):
    """A feed that changes by asking its `source`, which is None once that no longer has the run."""

    def __init__(self, request: RunRequest, peers: Peers) -> None:
        super().__init__()
        self.source: str | None = None
        self._request = request
        self._peers = peers
        self._mark = _NOTHING_SEEN
        self._marked_by: str | None = None

    async def find_source(self, workers: Iterable[str]) -> None:
        """Try each worker in turn."""
        for worker in workers:
            if await self._ask(worker, seconds=0):
                self.source = worker
                return

    async def wait_changed(self) -> None:
        """Wait for news, or for a while."""
        assert self.source is not None
        if not await self._ask(self.source, seconds=_LONGEST_POLL_SECONDS):
            self.source = None

    async def _ask(self, worker: str, *, seconds: float) -> bool:
        seen, found = self._mark if worker == self._marked_by else _NOTHING_SEEN, None
        with trio.move_on_after(seconds + _SLACK_SECONDS), suppress(ClusterError):
            found = await self._peers.call(worker, glimpse, self._request, seen, seconds)
        if found is None:
            return False
        self.latest = max(self.latest, found.mark.latest)
        if not found.continues or seen is _NOTHING_SEEN:
            self.draft = []
        if found.text:
            self.draft.append(found.text)
        for note in found.notes:
            self.note(note)
        if found.mark.wait not in (None, self._mark.wait):
            self.note(found.mark.wait)
        self._mark, self._marked_by = found.mark, worker
        return True


async def glimpse(core: Core, request: RunRequest, seen: Mark, seconds: float) -> Glimpse | None:
    """On a worker: wait so long for news of a run. None if it is not live here."""
    if (run := await _live(core, request)) is None:
        return None
    run.feed.keep_notes()
    if _glimpse_of(core, run, seen).mark == seen:
        with trio.move_on_after(seconds):
            await run.feed.wait_changed()
    return _glimpse_of(core, run, seen)


async def _live(core: Core, request: RunRequest) -> LiveRun | None:
    """The watcher of a new run is here before it, and so misses nothing."""
    runs = core.services.runs
    if request.id not in runs and request.parent_id is None:
        core.steward.visit_soon(request.root)
        with trio.move_on_after(POLL_SECONDS), core.services.bells.listening(request.root) as bell:
            await bell.wait()
            await core.sessions.wait_loaded(request.root)
    return runs.get(request.id)


def _glimpse_of(core: Core, run: LiveRun, seen: Mark) -> Glimpse:
    feed, tab = run.feed, core.services.treasury.tab_of(run)
    text, notes = "".join(feed.draft), tuple(feed.notes or ())
    continues = len(text) >= seen.length and _checksum(text[: seen.length]) == seen.checksum
    # A lower count is that of the run's next life.
    unseen = feed.note_count - (seen.note_count if seen.note_count <= feed.note_count else 0)
    mark = Mark(
        latest=feed.latest,
        length=len(text),
        checksum=_checksum(text),
        note_count=feed.note_count,
        wait=tab.news_for(run) if tab else None,
    )
    return Glimpse(
        mark=mark,
        text=text[seen.length :] if continues else text,
        continues=continues,
        notes=notes[-unseen:] if unseen else (),
    )


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="surrogatepass"))
