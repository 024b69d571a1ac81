"""Where calls keep their keys, and how a person settles one that is in doubt."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable

from greenroom.effects._idempotency.records import BeginKey, Claim, EndKey, Key, KeyState, Replay
from greenroom.effects._idempotency.table import KeyTable
from greenroom.effects._options import checked_count
from greenroom.effects._outputs.outlet import PLAIN


class IdempotencyStore(ABC):
    """The keys that one `tenant` may see, or all of them for None."""

    tenant: str | None = None

    @property
    @abstractmethod
    def durable(self) -> bool:
        """Whether its keys outlive the process."""

    @abstractmethod
    async def unsettled(self) -> list[Claim]:
        """The keys that are in doubt or still running, oldest first. Each has `.key` and `.state`.

        A call made without an agent stays `running` if its process dies.
        """

    async def settle(self, claim: Claim, result: str) -> None:
        """Say that the call took effect. Its duplicates replay `result`."""
        if not isinstance(result, str):
            raise TypeError(f"result must be a str, not {type(result).__name__}.")
        await self._settle(claim, KeyState.COMPLETED, Replay(text=PLAIN.text(result)))

    async def release(self, claim: Claim) -> None:
        """Say that the call took no effect, so that it may be made again."""
        await self._settle(claim, None, None)

    async def _settle(self, claim: Claim, state: KeyState | None, replay: Replay | None) -> None:
        if not isinstance(claim, Claim) or self.tenant not in (None, claim.key.tenant):
            raise ValueError("Give one of the claims that unsettled() lists.")
        holder = await self._find(claim.key)
        if holder is None or holder.token != claim.token or holder.state is KeyState.COMPLETED:
            raise ValueError("That claim is settled already. unsettled() lists the open ones.")
        await self._write(
            EndKey(token=claim.token, at_ms=self._now_ms(), state=state, replay=replay)
        )

    @abstractmethod
    def _now_ms(self) -> int: ...

    @abstractmethod
    async def _find(self, key: Key) -> Claim | None: ...

    @abstractmethod
    async def _write(self, write: BeginKey | EndKey) -> None:
        """Raises `KeyTaken` or `KeysFull`."""


class MemoryIdempotency(IdempotencyStore):
    """Keeps at most `max_entries` live keys in this process. `clock` gives seconds."""

    def __init__(
        self, *, max_entries: int = 10_000, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._table = KeyTable(checked_count("max_entries", max_entries))
        self._clock = clock

    @property
    def durable(self) -> bool:
        """Never."""
        return False

    async def unsettled(self) -> list[Claim]:
        """The keys that are in doubt or still running, oldest first."""
        return self._table.unsettled()

    def _now_ms(self) -> int:
        return round(self._clock() * 1000)

    async def _find(self, key: Key) -> Claim | None:
        return self._table.find(key, self._now_ms())

    async def _write(self, write: BeginKey | EndKey) -> None:
        if isinstance(write, EndKey):
            self._table.end(write)
        elif refusal := self._table.begin(write):
            raise refusal
