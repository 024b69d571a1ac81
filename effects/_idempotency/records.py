"""What is kept about a key."""

import re
from enum import StrEnum

from attrs import evolve, frozen

from greenroom.effects._errors import GreenroomError
from greenroom.kernel import Image, ResultKind

KEY_FORM = re.compile(r"[!-~]{1,255}")
"""The form of a key, and of a namespace."""

# The tool ran to its end, whatever then became of its result.
_CODES_AFTER_THE_END = (None, "output_invalid", "output_blocked")
_ERASED = "This was done already. Its result was deleted with its session."


@frozen(kw_only=True)
class Key:
    """The whole identity of a key, of which `value` is what the tool's key function gave."""

    tenant: str | None
    namespace: str
    tool: str
    value: str


class KeyState(StrEnum):
    """Where a key stands. Only a completed one ever expires."""

    RUNNING = "running"
    COMPLETED = "completed"
    IN_DOUBT = "in_doubt"


@frozen(kw_only=True)
class Replay:
    """A call's outcome, as a duplicate gets it. `output_json` is kept for calls without a model."""

    text: str
    code: str | None = None
    images: tuple[Image, ...] = ()
    output_json: str | None = None


@frozen(kw_only=True)
class Claim:
    """A `key`, held by the call `token` for the input that has `digest`."""

    key: Key
    token: str
    digest: str
    lifetime_ms: int
    state: KeyState = KeyState.RUNNING
    replay: Replay | None = None
    expires_ms: int | None = None

    def is_live(self, now_ms: int) -> bool:
        """Whether it still holds its key."""
        return self.expires_ms is None or now_ms < self.expires_ms


@frozen(kw_only=True)
class BeginKey:
    """Claim a key, or be refused with `KeyTaken`."""

    claim: Claim
    at_ms: int


@frozen(kw_only=True)
class EndKey:
    """Bring the claim of `token` to `state`, or free its key for None. A completed one stays."""

    token: str
    at_ms: int
    state: KeyState | None
    replay: Replay | None = None


class KeyTaken(GreenroomError):
    """Another call has the key."""

    def __init__(self, holder: Claim) -> None:
        super().__init__(f"The key is {holder.state}.")
        self.holder = holder


class KeysFull(GreenroomError):
    """The store has its limit of live keys."""


def ending(
    token: str, at_ms: int, result: ResultKind, replay: Replay, *, nothing_happened: bool
) -> EndKey:
    """What a call's outcome means for the key that it holds."""
    if nothing_happened or result in (ResultKind.DENIED, ResultKind.NOT_STARTED):
        return EndKey(token=token, at_ms=at_ms, state=None)
    if replay.code in _CODES_AFTER_THE_END:
        return EndKey(token=token, at_ms=at_ms, state=KeyState.COMPLETED, replay=replay)
    return EndKey(token=token, at_ms=at_ms, state=KeyState.IN_DOUBT)


def ended(claim: Claim, end: EndKey) -> Claim | None:
    """The claim after `end`, or None if its key is free."""
    if claim.state is KeyState.COMPLETED:
        return claim
    if end.state is None:
        return None
    expires_ms = end.at_ms + claim.lifetime_ms if end.state is KeyState.COMPLETED else None
    return evolve(claim, state=end.state, replay=end.replay, expires_ms=expires_ms)


def without_result(claim: Claim) -> Claim:
    """The claim of a call whose session is erased. It still keeps the call from being repeated."""
    if claim.replay is None:
        return claim
    return evolve(claim, replay=Replay(text=_ERASED, code=claim.replay.code))
