"""The lines of an export. Exports outlive releases: any change here needs a new version.

    header, run*, (session, step*, entry*, intent*, doubt*)+, letter*, subscription*, claim*, end

Each line has its `kind`, and a `check` that covers it and all before it. That finds damage and says
where it is. Anyone can compute it, so it proves nothing about who wrote the line.
"""

import hashlib
from typing import Any

import msgspec
from attrs import frozen

from greenroom.effects._idempotency.records import Claim
from greenroom.effects._ledger.links import Link
from greenroom.effects._stores.records import Doubt, Record, StoredRun
from greenroom.kernel import Event

VERSION = 1
HEADER_KIND = "greenroom_export"


@frozen(kw_only=True)
class Header:
    """Names the root session, and its `agent` if no run does."""

    version: int
    id: str
    tenant: str | None
    agent: str = ""


@frozen
class Member:
    """Begins the lines of one session of the tree."""

    id: str


@frozen
class Started:
    """The intent of a call that has no result."""

    id: str


@frozen(kw_only=True)
class Unread:
    """A decision, a cancel, a note or, with no `run_id`, a posted command in the tree's inbox."""

    run_id: str
    event: Event


@frozen(kw_only=True)
class Listening:
    """A subscription of the root."""

    topic: str
    agent: str


@frozen
class End:
    """Shows that nothing is missing."""


Line = (
    Header | StoredRun | Member | Record | Link | Started | Doubt | Unread | Listening | Claim | End
)

_TYPES: dict[str, type[Line]] = {
    HEADER_KIND: Header,
    "run": StoredRun,
    "session": Member,
    "step": Record,
    "entry": Link,
    "intent": Started,
    "doubt": Doubt,
    "letter": Unread,
    "subscription": Listening,
    "claim": Claim,
    "end": End,
}
_KINDS = {declared: kind for kind, declared in _TYPES.items()}


class Coder:
    """Encodes the lines of one export, or decodes them, in order."""

    def __init__(self) -> None:
        from greenroom.kernel import _codec  # It loads cattrs, which most programs never need.

        self._converter = _codec.converter
        self._check = ""

    def encode(self, line: Line) -> bytes:
        """With its newline."""
        fields = {"kind": _KINDS[type(line)], **self._converter.unstructure(line)}
        return msgspec.json.encode({**fields, "check": self._next_check(fields)}) + b"\n"

    def decode(self, fields: dict[str, Any]) -> Line:
        """Raises ValueError."""
        if fields.pop("check", None) != self._next_check(fields):
            raise ValueError("it was changed, or a line before it is missing")
        kind = fields.pop("kind", None)
        try:
            return self._converter.structure(fields, _TYPES[kind])
        except Exception:  # Whatever the constructor of any field raises.
            raise ValueError("it is not a line of any known kind and form") from None

    def _next_check(self, fields: dict[str, Any]) -> str:
        """Of the values, so that spacing, escapes and the order of keys do not matter."""
        content = self._check.encode() + msgspec.json.encode(fields, order="sorted")
        self._check = hashlib.sha256(content).hexdigest()[:16]
        return self._check
