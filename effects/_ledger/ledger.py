"""A ledger in memory, for calls that are made without an agent."""

from collections.abc import Iterable

from attrs import frozen

from greenroom.effects._errors import GreenroomError
from greenroom.effects._ledger.entries import LedgerEntry, check_entry, checked_key
from greenroom.effects._ledger.links import linked, start_hash
from greenroom.effects._options import checked_count


class LedgerClosed(GreenroomError):
    """The ledger is sealed or full."""


@frozen
class Chain:
    """A ledger's `entries` and their `hashes`. Keep the `head` elsewhere to detect tampering."""

    entries: tuple[LedgerEntry, ...]
    hashes: tuple[str, ...]
    head: str


class Ledger:
    """Takes entries until its owner seals it. The chain begins with `path` and `declared`.

    With a `key`, each intent has a keyed digest of its call's input.
    """

    def __init__(
        self,
        path: str = "/",
        *,
        declared: Iterable[str] = (),
        max_entries: int = 1000,
        key: bytes | None = None,
    ) -> None:
        self._start = start_hash("TOOL", path, declared)
        self._key = checked_key("key", key)
        self._room = checked_count("max_entries", max_entries)
        self._entries: list[LedgerEntry] = []
        self._chain: Chain | None = None

    @property
    def entries(self) -> tuple[LedgerEntry, ...]:
        """The entries so far."""
        return tuple(self._entries)

    def append(self, entry: LedgerEntry) -> None:
        """Add an entry. Raises ValueError if it is malformed, and `GreenroomError` once closed."""
        check_entry(entry)
        self._set_aside(1)
        self._fill(entry)

    def seal(self) -> Chain:
        """Take no more entries, and give the chain. It can be called again."""
        if self._chain is None:
            hashes = tuple(link.hash for link in linked(self._entries, after=self._start))
            self._chain = Chain(self.entries, hashes, hashes[-1] if hashes else self._start)
        return self._chain

    def _set_aside(self, count: int) -> None:
        """Room for an outcome is secured with its intent, or the call does not start."""
        if self._chain is not None or self._room < count:
            raise LedgerClosed(
                f"The ledger is {'sealed' if self._chain else 'full'}. Start another."
            )
        self._room -= count

    def _fill(self, entry: LedgerEntry) -> None:
        if self._chain is not None:
            raise LedgerClosed("The ledger was sealed during a call, whose outcome it now lacks.")
        self._entries.append(entry)
