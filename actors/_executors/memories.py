"""Performs the kernel's effects on memory."""

from functools import partial

import trio
from attrs import evolve

from greenroom.actors._executors.failures import failure_of
from greenroom.actors._memory.scopes import scope_of
from greenroom.actors._runs.jobs import Job
from greenroom.actors._runs.live import LiveRun
from greenroom.effects._failures import contain
from greenroom.effects._host import Host
from greenroom.effects._memory.bank import MemoryBank, MemoryConflict
from greenroom.effects._stores.records import effect_id_of
from greenroom.kernel import (
    Failure,
    FailureKind,
    MemoryHit,
    MemoryPersistResult,
    MemoryQueryResult,
    PersistMemory,
    SearchMemory,
)
from greenroom.kernel._memory.validation import HOSTS_SCOPE, flaw_in_hits

_PATIENCE_SECONDS = 60


class MemoryJob(Job):
    """Both effects are safe to repeat, so neither stores an intent."""

    name = "memory"

    def __init__(
        self, effect: PersistMemory | SearchMemory, run: LiveRun, usual: MemoryBank, host: Host
    ) -> None:
        self.effect_id = effect.id
        self._effect = effect
        self._run = run
        self._host = host
        self._bank = (run.role.memory and run.role.memory.bank) or usual

    async def perform(self) -> MemoryPersistResult | MemoryQueryResult:
        """A bank that fails or hangs costs the run one memory, and no more."""
        effect = self._effect
        try:
            with trio.fail_after(_PATIENCE_SECONDS):
                if isinstance(effect, SearchMemory):
                    return MemoryQueryResult(effect_id=effect.id, hits=await self._search(effect))
                saved = await self._host.call(partial(self._bank.save, effect.record))
                return MemoryPersistResult(effect_id=effect.id, record_id=str(saved.id))
        except MemoryConflict as conflict:
            failure = Failure(FailureKind.BAD_REQUEST, str(conflict))
        except BaseException as raised:
            failure = failure_of(contain(raised), "The memory bank", self._run)
        if isinstance(effect, SearchMemory):
            return MemoryQueryResult(effect_id=effect.id, failure=failure)
        return MemoryPersistResult(effect_id=effect.id, failure=failure)

    async def _search(self, effect: SearchMemory) -> tuple[MemoryHit, ...]:
        run, host, query = self._run, self._host, effect.query
        if query.scope == HOSTS_SCOPE:
            if run.role.memory is None:  # The agent has changed since the kernel asked.
                return ()
            query = evolve(
                query, scope=await scope_of(run.role.memory, await run.context(host), host)
            )
        hits = tuple(await self._host.call(partial(self._bank.search, query, now_ms=host.now_ms())))
        if flaw := flaw_in_hits(hits, query):
            raise ValueError(f"The bank's answer is refused, because {flaw}.")
        if hits and not run.request.dry_run:
            ids, token = [hit.record.id for hit in hits], effect_id_of(run.request.id, effect.id)
            note = partial(self._bank.note_recalled, query.scope, ids)
            await self._host.call(partial(note, at_ms=host.now_ms(), token=token))
        return hits
