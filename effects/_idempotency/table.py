"""Keys in memory."""

import heapq
import math

from greenroom.effects._idempotency.records import (
    BeginKey,
    Claim,
    EndKey,
    Key,
    KeysFull,
    KeyState,
    KeyTaken,
    ended,
    without_result,
)


class KeyTable:
    """Holds at most `capacity` live keys, and never evicts one."""

    def __init__(self, capacity: float = math.inf) -> None:
        self._capacity = capacity
        self._claims: dict[Key, Claim] = {}
        self._keys_by_token: dict[str, Key] = {}
        self._expiries: list[tuple[int, str]] = []  # A heap, so that no sweep is needed.

    def find(self, key: Key, now_ms: int) -> Claim | None:
        """The live claim on a key."""
        claim = self._claims.get(key)
        return claim if claim and claim.is_live(now_ms) else None

    def begin(self, begin: BeginKey) -> KeyTaken | KeysFull | None:
        """Claim a key, or give the refusal."""
        while self._expiries and self._expiries[0][0] <= begin.at_ms:
            self._remove(heapq.heappop(self._expiries)[1])
        claim = begin.claim
        if holder := self._claims.get(claim.key):
            return None if holder.token == claim.token else KeyTaken(holder)
        if len(self._claims) >= self._capacity:
            return KeysFull()
        self._claims[claim.key] = claim
        self._keys_by_token[claim.token] = claim.key
        return None

    def end(self, end: EndKey) -> None:
        """End the claim of a token, if it has one."""
        key = self._keys_by_token.get(end.token)
        if key is None or self._claims[key].state is KeyState.COMPLETED:
            return
        claim = ended(self._claims[key], end)
        if claim is None:
            self._remove(end.token)
            return
        self._claims[key] = claim
        if claim.expires_ms is not None:
            heapq.heappush(self._expiries, (claim.expires_ms, claim.token))

    def forget_result(self, token: str) -> None:
        """Keep the claim of a token, if it has one, without what it would replay."""
        if key := self._keys_by_token.get(token):
            self._claims[key] = without_result(self._claims[key])

    def unsettled(self) -> list[Claim]:
        """The claims that have not completed, oldest first."""
        return [claim for claim in self._claims.values() if claim.state is not KeyState.COMPLETED]

    def _remove(self, token: str) -> None:
        del self._claims[self._keys_by_token.pop(token)]
