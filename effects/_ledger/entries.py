"""One entry of a ledger. Arguments, results and messages have no place in it."""

import hmac
import math
import re
from collections.abc import Mapping
from enum import StrEnum

from attrs import field, frozen

from greenroom.kernel import Amounts, ToolSpec
from greenroom.kernel._values.amounts import NOTHING, is_token
from greenroom.kernel._values.packing import packed

DRY_RUN = "dry_run"
"""The code of a call that was only rehearsed."""

_MIN_KEY_BYTES = 16
_MAX_TARGET_CHARACTERS = 128
_FORMS = {
    "effect_id": re.compile(r"[!-~]{1,64}"),
    "target": re.compile(r"[!-~]{1,128}"),
    "digest": re.compile(r"[0-9a-f]{64}"),
    "code": re.compile(r"[a-z][a-z0-9_.-]{0,63}"),
}


class Phase(StrEnum):
    """What an entry records. `intent` means that the call was about to start."""

    INTENT = "intent"
    COMMITTED = "committed"
    FAILED = "failed"
    COMPENSATED = "compensated"
    DRY_RUN = "dry-run"


def _amounts(cost: Mapping[str, float]) -> Amounts:
    return cost if type(cost) is Amounts else Amounts(cost)


@packed
@frozen(kw_only=True)
class LedgerEntry:
    """`at` is in milliseconds. `effect_id` pairs an intent with its outcome.

    `digest` is a keyed hash of the call's input, and `code` says why it failed.
    """

    at: float
    capability: str
    phase: Phase | str = Phase.INTENT
    effect_id: str | None = None
    target: str | None = None
    cost: Amounts = field(default=NOTHING, converter=_amounts)
    digest: str | None = None
    code: str | None = None


def check_entry(entry: LedgerEntry) -> None:
    """Raise ValueError for a field that could smuggle a value in."""
    if isinstance(entry.at, bool) or not 0 <= entry.at < math.inf:
        raise ValueError(f"at={entry.at!r}: give finite milliseconds from 0 up.")
    if not is_token(entry.capability):
        raise ValueError("The capability must be lower-case words, as in 'orders.write'.")
    Phase(entry.phase)
    for name, form in _FORMS.items():
        value = getattr(entry, name)
        if value is not None and not form.fullmatch(value):
            raise ValueError(f"The {name} of a ledger entry must match {form.pattern}.")


def intent_entry(
    spec: ToolSpec, effect_id: str, at: int, *, effect_kind: str | None, digest: str | None
) -> LedgerEntry:
    """The entry of a tool that is about to start, or of the effect that it asked for."""
    return LedgerEntry(
        at=at,
        capability=spec.capability if effect_kind is None else f"effect.{effect_kind}",
        effect_id=effect_id,
        target=_target(spec.name),
        cost=spec.cost if effect_kind is None else NOTHING,
        digest=digest,
    )


def outcome_entry(spec: ToolSpec | None, effect_id: str, at: int, code: str | None) -> LedgerEntry:
    """The entry that ends a call. With no `spec` there is no such tool, and its name stays out."""
    phase = Phase.COMMITTED if code is None else Phase.DRY_RUN if code == DRY_RUN else Phase.FAILED
    return LedgerEntry(
        at=at,
        capability=spec.capability if spec else "tool.unknown",
        phase=phase,
        effect_id=effect_id,
        target=_target(spec.name) if spec else None,
        cost=spec.cost if spec else NOTHING,
        code=code if phase is Phase.FAILED else None,
    )


def settlement_entry(
    capability: str, tool: str, effect_id: str, at: int, *, happened: bool
) -> LedgerEntry:
    """The entry of a person's word on a call that was in doubt."""
    return LedgerEntry(
        at=at,
        capability=capability,
        phase=Phase.COMMITTED if happened else Phase.FAILED,
        effect_id=effect_id,
        target=_target(tool),
        code=None if happened else "settled_as_not_done",
    )


def checked_key(name: str, key: bytes | None) -> bytes | None:
    """`key`, if it can key digests."""
    if key is not None and not (isinstance(key, bytes) and len(key) >= _MIN_KEY_BYTES):
        raise ValueError(f"{name} must be {_MIN_KEY_BYTES} bytes or more, as from os.urandom(32).")
    return key


def keyed_digest(key: bytes | None, payload_json: str) -> str | None:
    """There is none without a key, since a plain hash of guessable data gives the data away."""
    return None if key is None else hmac.new(key, payload_json.encode(), "sha256").hexdigest()


def _target(tool: str) -> str:
    return f"tool:{tool}"[:_MAX_TARGET_CHARACTERS]
