"""A store that outlives crashes, and can be slow or fail."""

from collections import Counter
from collections.abc import Callable, Sequence

import trio

from greenroom.effects._stores.errors import StoreUnavailable
from greenroom.effects._stores.memory import MemoryStore
from greenroom.effects._stores.records import SessionKey, StoredSession
from greenroom.effects._stores.writes import Append, Decide, Intend, Submit, Withdraw, Write
from greenroom.simulation._engine.witness import Witness
from greenroom.simulation._engine.world import World

_DELAYS = ("0.001", "0.1", "2", "10")


class SimulatedStore(MemoryStore):
    """A write is synced at one instant. A crash before it loses the write, and one after it the
    acknowledgement.
    """

    def __init__(
        self, world: World, witness: Witness, on_decision: Callable[[Decide], None]
    ) -> None:
        super().__init__()
        self._world = world
        self._witness = witness
        self._on_decision = on_decision
        self._counts: Counter[str] = Counter()

    async def write(self, batch: Sequence[Write]) -> list[Exception | None]:
        world = self._world
        site = self._site(_name(batch[0]))
        with world.excusing("all"):
            await trio.lowlevel.checkpoint()
            await world.delay("slow_store", site, _DELAYS)
            failure = world.fault("store_failure", site, ("before", "after"))
            verdicts = [] if failure == "before" else await super().write(batch)
            for write, refusal in zip(batch, verdicts, strict=False):
                if refusal is None and not world.over:
                    self._witness.landed(write)
                    if isinstance(write, Decide):
                        self._on_decision(write)
            await trio.lowlevel.checkpoint()
        if failure:
            world.excuses["all"] += 1  # The journal now pauses before it tries again.
            raise StoreUnavailable("Injected store failure.")
        return verdicts

    async def load(self, session: SessionKey) -> StoredSession:
        # Slow on the way back, so that the picture can be stale when it arrives.
        stored = await super().load(session)
        with self._world.excusing("all"):
            await self._world.delay("slow_store", self._site(f"load {session}"), _DELAYS)
        return stored

    def _site(self, name: str) -> str:
        self._counts[name] += 1
        return f"{name}/try_{self._counts[name]}"


def _name(write: Write) -> str:
    match write:
        case Append():
            return f"{write.session}/step_{write.after_seq + 1}"
        case Intend():
            return f"{write.session}/{write.call_id}"
        case Submit():
            return f"submit {write.run.id}"
        case Withdraw():
            return f"withdraw {write.run_id}"
        case Decide():
            return write.approval_id
