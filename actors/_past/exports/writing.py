"""Turns a tree into lines, a page at a time. It takes no lease, and writes nothing."""

from collections import deque
from collections.abc import Iterable

from greenroom.actors._past import listing
from greenroom.actors._past.exports import lines
from greenroom.actors._past.exports.snapshot import Snapshot, Standing, moved_on, take_snapshot
from greenroom.effects._ledger.entries import Phase
from greenroom.effects._ledger.links import read_entry
from greenroom.effects._stores.records import NEVER, Record, SessionKey, effect_id_of
from greenroom.effects._stores.store import Store
from greenroom.kernel import MessageAdded

_LINES_PER_PAGE = 64


class Exporter:
    """One export. A page that is cancelled can be asked for again."""

    def __init__(self, root: SessionKey) -> None:
        self._root = root
        self._coder = lines.Coder()
        self._snapshot: Snapshot | None = None
        self._ready: deque[lines.Line] = deque()
        self._unwritten: deque[Standing] = deque()
        self._step = 0
        self._open_calls: set[str] = set()
        self._has_ended = False

    async def next_page(self, store: Store) -> list[bytes]:
        """The next lines, or none at the end."""
        while not self._ready and not self._has_ended:
            if self._snapshot is None:
                self._begin(await take_snapshot(store, self._root))
            elif self._unwritten:
                await self._read_steps(store, self._snapshot)
            else:
                await self._end(store, self._snapshot)
        count = min(len(self._ready), _LINES_PER_PAGE)
        return [self._coder.encode(self._ready.popleft()) for _ in range(count)]

    def _begin(self, snapshot: Snapshot) -> None:
        root = self._root
        self._snapshot = snapshot
        self._unwritten += snapshot.sessions
        agent = "" if snapshot.runs else snapshot.agent
        self._ready.append(
            lines.Header(version=lines.VERSION, id=root.id, tenant=root.tenant, agent=agent)
        )
        self._ready += snapshot.runs

    async def _read_steps(self, store: Store, snapshot: Snapshot) -> None:
        session = self._unwritten[0]
        last_step = NEVER if session.last_step is None else session.last_step
        limit = min(_LINES_PER_PAGE, last_step - self._step)
        records = await store.journal(session.key, after=self._step, limit=limit) if limit else []
        if self._step == 0:
            self._ready.append(lines.Member(session.key.id))
        if records:
            self._note_calls(records)
            self._ready += records
            self._step = records[-1].step_seq
            return
        self._ready += session.chain.links
        self._ready += map(lines.Started, sorted(session.intents))
        self._ready += (each.doubt for each in snapshot.doubts if each.run.session == session.key)
        self._unwritten.popleft()
        self._step = 0

    def _note_calls(self, records: Iterable[Record]) -> None:
        for record in records:
            for observation in record.observations:
                if isinstance(observation, MessageAdded):
                    message, run_id = observation.message, record.run_id
                    self._open_calls.update(effect_id_of(run_id, c.id) for c in message.calls)
                    self._open_calls.discard(effect_id_of(run_id, message.call_id or ""))

    async def _end(self, store: Store, snapshot: Snapshot) -> None:
        """Without its last line no store takes an export, so it is not too late to refuse."""
        for session in snapshot.sessions:
            if session.last_step is not None and await self._has_started_since(store, session):
                raise moved_on(self._root)
        if (await store.inbox(self._root)).tree.number != snapshot.number:
            raise listing.not_found(self._root)
        self._ready += (lines.Unread(run_id=e.run_id, event=e.event) for e in snapshot.letters)
        self._ready += (
            lines.Listening(topic=e.topic, agent=e.agent) for e in snapshot.subscriptions
        )
        self._ready += [*snapshot.claims, lines.End()]
        self._has_ended = True

    async def _has_started_since(self, store: Store, session: Standing) -> bool:
        """Whether a call has started that the export shows as yet to start."""
        if not self._open_calls:
            return False
        links = (await store.chain(session.key)).links[session.chain.length :]
        entries = (read_entry(link.text) for link in links)
        return any(e.phase == Phase.INTENT and e.effect_id in self._open_calls for e in entries)
