"""Imports one session of a tree: its journal, its ledger, and what it has left open."""

from collections.abc import Iterator, Mapping

from attrs import evolve

from greenroom.actors._past.exports import checks, lines
from greenroom.actors._past.exports.reading import Reader
from greenroom.actors._past.keeper import Keeper
from greenroom.actors._past.replay import Replay
from greenroom.effects._ledger.entries import LedgerEntry, Phase
from greenroom.effects._ledger.links import Link
from greenroom.effects._stores.records import (
    Doubt,
    Lease,
    Record,
    SessionKey,
    StoredRun,
    approval_id_of,
    derived_id,
    effect_id_of,
    intent_id,
)
from greenroom.effects._stores.writes import Intend
from greenroom.kernel import (
    ChildSpawned,
    ExecuteTool,
    PersistMemory,
    RequestApproval,
    RunFinished,
    SearchMemory,
    StartRun,
)

_STEPS_PER_APPEND = 256


class MemberImport:
    """Raises ValueError for a line that does not fit those before it.

    Afterwards `ended` are the runs that its steps end, and `children` gives the session and the
    parent of each run that they ask for.
    """

    def __init__(
        self, key: SessionKey, lease: Lease, runs: Mapping[str, StoredRun], keeper: Keeper
    ) -> None:
        self.replay = Replay(key, lease)
        self.ended: set[str] = set()
        self.children: dict[str, tuple[str, str]] = {}
        self._key = key
        self._lease = lease
        self._runs = runs
        self._keeper = keeper

    def open_approvals(self) -> Iterator[str]:
        """The ids of the requests that its run waits on."""
        kernel = self.replay.kernel
        for effect in kernel.pending.values():
            if isinstance(effect, RequestApproval):
                yield approval_id_of(kernel.run_id or "", effect.id)

    async def read(self, reader: Reader) -> None:
        """Take and store its lines. The root's final append is left to the caller."""
        while record := await reader.take(Record):
            # Before the step, so that one is left to make the last append safe to repeat. Never
            # during a wait, or a request that was answered long ago would be open for a moment.
            if len(self.replay.unsaved) >= _STEPS_PER_APPEND and not any(self.open_approvals()):
                await self._keeper.write(self.replay.append(final=False))
            self._step(record)
        entries = await self._read_ledger(reader)
        intents = await self._read_intents(reader, entries)
        doubts: dict[str, Doubt] = {}
        while doubt := await reader.take(Doubt):
            checks.check_doubt(doubt, self._key, self._runs)
            doubts[doubt.id] = doubt
        if (entries or doubts) and not self.replay.unsaved:
            raise ValueError("the session before it has calls and no steps")
        await self._save(entries, intents, tuple(doubts.values()))

    def _step(self, record: Record) -> None:
        run_id, event, run = record.run_id, record.event, self._runs.get(record.run_id)
        # The messages that a fork began with are of no run.
        if run_id and (run is None or run.request.session != self._key or run_id in self.ended):
            raise ValueError("the step is of no unfinished run of this session")
        in_progress = self.replay.kernel.run_id
        checks.check_step(record, self.replay.step(event, run_id=run_id, at_ms=record.at_ms))
        now_in_progress = self.replay.kernel.run_id
        begun = event.run_id if isinstance(event, StartRun) else None
        running = {in_progress, now_in_progress, begun} - {None}
        if running and (run is None or running != {run_id}):
            raise ValueError("the step is not of the run in progress")
        for observation in record.observations:
            if isinstance(observation, ChildSpawned):
                effect_id = observation.spawn.id
                session_id = derived_id("child", run_id, effect_id)
                self.children[derived_id("run", run_id, effect_id)] = session_id, run_id
            elif isinstance(observation, RunFinished):
                if run is None or run.result != observation.result:
                    raise ValueError("the step ends its run otherwise than the run's line says")
                self.ended.add(run_id)

    async def _read_ledger(self, reader: Reader) -> list[LedgerEntry]:
        entries: list[LedgerEntry] = []
        head = self._key.ledger_start
        while link := await reader.take(Link):
            entries.append(checks.checked_entry(link, len(entries), head))
            head = link.hash
        return entries

    def _open_calls(self) -> Iterator[str]:
        for effect in self.replay.kernel.pending.values():
            if isinstance(effect, ExecuteTool | RequestApproval):
                yield effect.call.id
            elif isinstance(effect, PersistMemory | SearchMemory) and effect.call_id is not None:
                yield effect.call_id

    async def _read_intents(self, reader: Reader, entries: list[LedgerEntry]) -> list[str]:
        """They must be those of the open calls that the ledger shows to have started."""
        kernel = self.replay.kernel
        intended = {entry.effect_id for entry in entries if entry.phase == Phase.INTENT}
        started = {
            id for id in self._open_calls() if effect_id_of(kernel.run_id or "", id) in intended
        }
        calls = {intent_id(id, of_effect=flag): id for id in started for flag in (False, True)}
        intents: dict[str, str] = {}
        while intent := await reader.take(lines.Started):
            if intent.id not in calls or len(intents) == len(entries):
                raise ValueError("the ledger has no such intent")
            intents[intent.id] = calls[intent.id]
        if started != set(intents.values()):
            raise ValueError("the intent of a call that had started is missing before it")
        return list(intents)

    async def _save(
        self, entries: list[LedgerEntry], intents: list[str], doubts: tuple[Doubt, ...]
    ) -> None:
        # Storing an intent adds an entry, so each is given one of the chain's last to add.
        appended = len(entries) - len(intents)
        append = self.replay.append(final=self._key != self._lease.root)
        intends = (
            Intend(
                session=self._key,
                lease=self._lease,
                after_seq=self.replay.kernel.step_seq,
                intent_id=intent,
                entry=entry,
            )
            for intent, entry in zip(intents, entries[appended:], strict=True)
        )
        last = evolve(append, entries=tuple(entries[:appended]), doubts=doubts)
        await self._keeper.write(last, *intends)
