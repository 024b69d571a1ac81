"""Finds the first place at which a stored chain is not as it was written."""

from typing import Literal

from attrs import frozen

from greenroom.effects._ledger.ledger import Chain
from greenroom.effects._ledger.links import Link, next_hash, read_entry
from greenroom.kernel._values.messages import parse_object


@frozen(kw_only=True)
class StoredChain:
    """A session's `links` as they now stand, and the `length` and `head` noted beside them."""

    start: str
    links: tuple[Link, ...] = ()
    length: int = 0
    head: str

    def read(self) -> Chain:
        """Its entries. Check it first."""
        entries = tuple(read_entry(link.text) for link in self.links)
        return Chain(entries, tuple(link.hash for link in self.links), self.head)


@frozen
class Damage:
    """What became of the entry numbered `seq`."""

    seq: int
    how: Literal["changed", "removed", "moved", "added"]

    def __str__(self) -> str:
        return f"entry {self.seq} was {self.how}"


def first_damage(chain: StoredChain) -> Damage | None:
    """None means only that it agrees with itself: a rewritten chain shows against a kept head."""
    previous = chain.start
    for seq, link in enumerate(chain.links):
        if seq >= chain.length:
            return Damage(seq, "added")
        if next_hash(previous, link.text) != link.hash or _seq_of(link) != seq:
            return _diagnosis(chain, seq)
        previous = link.hash
    if len(chain.links) < chain.length:
        return Damage(len(chain.links), "removed")
    return None if previous == chain.head else Damage(max(0, chain.length - 1), "changed")


def _diagnosis(chain: StoredChain, seq: int) -> Damage:
    later = [_seq_of(link) for link in chain.links[seq:]]
    if seq in later[1:]:
        return Damage(seq, "added" if len(chain.links) > chain.length else "moved")
    if later[0] != seq and len(chain.links) < chain.length:
        return Damage(seq, "removed")
    return Damage(seq, "changed")


def _seq_of(link: Link) -> object:
    return (parse_object(link.text) or {}).get("seq")
