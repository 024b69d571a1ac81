"""A store that outlives crashes, and can be slow or fail."""

from collections import Counter
from collections.abc import Callable, Sequence

import trio
from attrs import frozen

from greenroom.effects._stores.errors import StoreUnavailable
from greenroom.effects._stores.memory.store import MemoryStore
from greenroom.effects._stores.records import SessionKey, StoredSession
from greenroom.effects._stores.writes import (
    Acquire,
    Append,
    Decide,
    Intend,
    Release,
    Submit,
    Withdraw,
    Write,
)
from greenroom.simulation._engine.witness import Witness
from greenroom.simulation._engine.world import World
from greenroom.simulation._faults.delays import between

_DELAYS = between(0.001, 10)
_SEEDS_PER_DISK = 3


@frozen
class _Trouble:
    delay_before: str | None
    failure: str | None
    delay_after: str | None


_NO_TROUBLE = _Trouble(None, None, None)


class SimulatedStore(MemoryStore):
    """Acts as a disk under every third seed, from 0, and else as memory does until a fault strikes.

    A write to a disk waits its turn with the journal actor, so a crash can lose it. It is synced
    at one instant, after which a crash can lose only its acknowledgement.
    """

    def __init__(
        self, world: World, seed: int, witness: Witness, on_decision: Callable[[Decide], None]
    ) -> None:
        super().__init__()
        self._world = world
        self._as_disk = seed % _SEEDS_PER_DISK == 0
        self._witness = witness
        self._on_decision = on_decision
        self._counts: Counter[str] = Counter()
        self._coming: _Trouble | None = None

    def write_nowait(self, write: Write) -> Exception | None:
        if self._as_disk:
            raise trio.WouldBlock
        if (trouble := self._draw(write)) != _NO_TROUBLE:
            self._coming = trouble
            raise trio.WouldBlock
        return self._land(write)

    async def write(self, batch: Sequence[Write]) -> list[Exception | None]:
        trouble, self._coming = self._coming or self._draw(batch[0]), None
        await self._take(trouble.delay_before)
        verdicts = [] if trouble.failure == "before" else [self._land(write) for write in batch]
        await self._take(trouble.delay_after)
        if trouble.failure:
            self._world.excuses["all"] += 1  # The journal now pauses before it tries again.
            raise StoreUnavailable("Injected store failure.")
        return verdicts

    async def load(self, session: SessionKey) -> StoredSession:
        # Slow on the way back, so that the picture can be stale when it arrives.
        stored = await super().load(session)
        await self._take(self._world.fault("slow_store", self._site(f"load {session}"), _DELAYS))
        return stored

    def _land(self, write: Write) -> Exception | None:
        refusal = super().write_nowait(write)
        if refusal is None and not self._world.over:
            self._witness.landed(write)
            if isinstance(write, Decide):
                self._on_decision(write)
        return refusal

    def _draw(self, write: Write) -> _Trouble:
        fault, site = self._world.fault, self._site(_name(write))
        return _Trouble(
            fault("slow_store", site, _DELAYS),
            fault("store_failure", site, ("before", "after")),
            fault("slow_store", f"{site}/landed", _DELAYS),
        )

    async def _take(self, seconds: str | None) -> None:
        if seconds is not None:
            with self._world.excusing("all"):
                await self._world.sleep("slow_store", seconds)

    def _site(self, name: str) -> str:
        self._counts[name] += 1
        return f"{name}/try_{self._counts[name]}"


def _name(write: Write) -> str:
    match write:
        case Append():
            return f"{write.session}/step_{write.after_seq + 1}"
        case Intend():
            return f"{write.session}/{write.intent_id}"
        case Submit() | Withdraw():
            return f"{type(write).__name__.lower()} {write.run.id}"
        case Acquire() | Release():
            return f"{type(write).__name__.lower()} {write.lease.root}"
        case Decide():
            return write.approval_id
    return type(write).__name__.lower()
