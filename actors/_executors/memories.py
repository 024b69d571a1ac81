"""Performs the kernel's effects on memory."""

import logging
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import partial
from weakref import WeakValueDictionary

import trio
from attrs import evolve

from greenroom.actors._executors.failures import failure_of
from greenroom.actors._memory.hits import checked_hits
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
    MemoryQuery,
    MemoryQueryResult,
    MemoryRecord,
    MemoryScope,
    PersistMemory,
    SearchMemory,
)
from greenroom.kernel._memory.validation import HOSTS_SCOPE
from greenroom.kernel._values.messages import clean_text

_logger = logging.getLogger("greenroom.memory")

_PATIENCE_SECONDS = 60
_turns: WeakValueDictionary[tuple[Host, MemoryScope], trio.Lock] = WeakValueDictionary()


class MemoryJob(Job):
    """Both effects are safe to repeat, so neither stores an intent. A dry run changes no bank."""

    name = "memory"

    def __init__(
        self, effect: PersistMemory | SearchMemory, run: LiveRun, usual: MemoryBank, host: Host
    ) -> None:
        self.effect_id = effect.id
        self._effect = effect
        self._run = run
        self._host = host
        self._option = option = run.role.memory
        self._own_bank = None if option is None else option.bank
        self._bank = usual if self._own_bank is None else self._own_bank

    async def perform(self) -> MemoryPersistResult | MemoryQueryResult:
        """A bank that fails or hangs costs the run one memory, and no more."""
        effect = self._effect
        try:
            with trio.move_on_after(_PATIENCE_SECONDS):
                if isinstance(effect, SearchMemory):
                    hits = await self._recall(effect.query)
                    return MemoryQueryResult(effect_id=effect.id, hits=hits)
                record_id = await self._save(effect.record)
                return MemoryPersistResult(effect_id=effect.id, record_id=record_id)
            late = f"The memory bank gave no answer in {_PATIENCE_SECONDS} seconds."
            _logger.error(late)
            failure = Failure(FailureKind.TIMEOUT, late)
        except MemoryConflict as conflict:
            failure = Failure(FailureKind.BAD_REQUEST, str(conflict))
        except BaseException as raised:
            failure = failure_of(contain(raised), "The memory bank", self._run)
        if isinstance(effect, SearchMemory):
            return MemoryQueryResult(effect_id=effect.id, failure=failure)
        return MemoryPersistResult(effect_id=effect.id, failure=failure)

    async def _save(self, record: MemoryRecord) -> str:
        self._check_tenant(record.scope)
        if not self._run.request.dry_run:
            record = await self._host.call(partial(self._bank.save, record))
        return clean_text(str(record.id))

    async def _recall(self, query: MemoryQuery) -> tuple[MemoryHit, ...]:
        run, host = self._run, self._host
        if self._option is None:  # The agent has changed since the kernel asked.
            return ()
        if query.scope == HOSTS_SCOPE:
            query = evolve(query, scope=await scope_of(self._option, await run.context(host), host))
        self._check_tenant(query.scope)
        async with self._turn_in(query.scope):
            found = await host.call(partial(self._bank.search, query, now_ms=host.now_ms()))
            hits = found if self._own_bank is None else checked_hits(found, query)
            if hits and not run.request.dry_run:
                token = effect_id_of(run.request.id, self._effect.id)
                note = partial(self._bank.note_recalled, query.scope, [h.record.id for h in hits])
                await host.call(partial(note, at_ms=host.now_ms(), token=token))
        return tuple(map(self._without_secrets, hits))

    def _turn_in(self, scope: MemoryScope) -> AbstractAsyncContextManager[None]:
        """Recalls side by side would see one count, and suggest promotion twice or never."""
        if self._option is None or self._option.policy.promote_after is None:
            return nullcontext()
        return _turns.setdefault((self._host, scope), trio.Lock())

    def _check_tenant(self, scope: MemoryScope) -> None:
        """An imported session can have any effect pending that its author likes."""
        if scope.tenant != self._run.request.session.tenant:
            raise PermissionError("A session asked for the memory of another tenant.")

    def _without_secrets(self, hit: MemoryHit) -> MemoryHit:
        """A hit goes to the model and to the journal, as a tool's result does."""
        redact, record = self._run.role.rules.outlet.redact, hit.record
        record = evolve(
            record,
            name=redact(record.name),
            description=redact(record.description),
            content=redact(record.content),
        )
        return MemoryHit(record, hit.score, redact(hit.why))
