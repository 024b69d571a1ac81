"""How entries are written and hashed. Stored chains depend on every character of this."""

import hashlib
from collections.abc import Iterable, Iterator
from decimal import Decimal

import msgspec
from attrs import frozen

from greenroom.effects._ledger.entries import LedgerEntry
from greenroom.kernel import Amounts
from greenroom.kernel._values.packing import packed


@packed
@frozen
class Link:
    """An entry as it is stored: its JSON, and the hash of the chain up to it."""

    text: str
    hash: str


class _Written(msgspec.Struct, kw_only=True, omit_defaults=True, rename="camel"):
    seq: int
    at: int | msgspec.Raw
    effect_id: str | None = None
    capability: str
    phase: str
    target: str | None = None
    cost: dict[str, int | msgspec.Raw] | None = None
    digest: str | None = None
    error: str | None = None


def start_hash(method: str, path: str, declared: Iterable[str]) -> str:
    """Where a chain with this header begins."""
    header = {"method": method, "path": path, "declared": sorted(declared)}
    return hashlib.sha256(msgspec.json.encode(header)).hexdigest()


def next_hash(previous: str, text: str) -> str:
    """The hash of the link that follows `previous`."""
    return hashlib.sha256((previous + text).encode()).hexdigest()


def linked(entries: Iterable[LedgerEntry], *, after: str, first_seq: int = 0) -> Iterator[Link]:
    """The links that continue a chain whose head is `after`."""
    for seq, entry in enumerate(entries, first_seq):
        text = entry_text(seq, entry)
        after = next_hash(after, text)
        yield Link(text, after)


def entry_text(seq: int, entry: LedgerEntry) -> str:
    """Compact JSON in a fixed order, without absent fields."""
    cost = entry.cost
    written = _Written(
        seq=seq,
        at=_number(entry.at),
        effect_id=entry.effect_id,
        capability=entry.capability,
        phase=entry.phase,
        target=entry.target,
        cost={axis: _number(amount) for axis, amount in cost.items()} if cost else None,
        digest=entry.digest,
        error=entry.code,
    )
    return msgspec.json.encode(written).decode()


def read_entry(text: str) -> LedgerEntry:
    """The entry that `entry_text` wrote."""
    fields = msgspec.json.decode(text)
    return LedgerEntry(
        at=fields["at"],
        capability=fields["capability"],
        phase=fields["phase"],
        effect_id=fields.get("effectId"),
        target=fields.get("target"),
        cost=Amounts(fields.get("cost")),
        digest=fields.get("digest"),
        code=fields.get("error"),
    )


def _number(value: float) -> int | msgspec.Raw:
    """As JavaScript prints it, so that a chain can be checked in any language."""
    if isinstance(value, int):
        return value
    decimal = Decimal(repr(abs(value))).normalize()
    notation = "f" if value == 0 or 1e-6 <= value < 1e21 else "e"
    return msgspec.Raw(format(decimal, notation))
