"""What goes into a store's inverted index, and how what comes out is ranked.

A token is a digest of a term together with its scope. So a search meets no entry of another scope,
whose records can neither slow it nor sway it, and no text of anyone's reaches a query language.
"""

import hashlib
import heapq
import json
import math
from collections.abc import Mapping, Sequence
from itertools import islice

from attrs import frozen

from greenroom.effects._memory.terms import terms_of
from greenroom.kernel._memory.records import MemoryQuery, MemoryRecord, MemoryScope

RECORDS_PER_TOKEN = 1000
"""A search considers the latest so many of the records that have a token."""

_INDEXED_CHARACTERS = 100_000
_TOKENS_PER_RECORD = 20_000
# A long prompt says what it wants at its start or its end.
_CHARACTERS_AT_EACH_END = 4000
_TERMS_AT_EACH_END = 48
_WORDS_IN_WHY = 8
_CREDIT_IN_CONTENT = 0.75  # Of the whole, which a term earns in the name or the description.


def digest(scope: MemoryScope, *parts: str) -> str:
    """Names something of a scope, or the scope itself, in 24 letters and digits."""
    data = json.dumps([scope.tenant, scope.namespace, *parts]).encode()
    return hashlib.blake2b(data, digest_size=12).hexdigest()


def tokens_of(record: MemoryRecord) -> list[str]:
    """Those under which a record is indexed."""
    name, description, content = (
        terms_of(text[:_INDEXED_CHARACTERS])
        for text in (record.name, record.description, record.content)
    )
    heading = name | description
    entries = [(place, term) for term in heading for place in ("anywhere", "heading")]
    entries += [("anywhere", term) for term in content if term not in heading]
    return [digest(record.scope, *entry) for entry in islice(entries, _TOKENS_PER_RECORD)]


@frozen
class Ranked:
    """The record with this `number` in the index, and how well it matches."""

    number: int
    score: float
    why: str


class Search:
    """One query. Look its `tokens` up, and give what they list to `rank`."""

    def __init__(self, query: MemoryQuery) -> None:
        self._query = query
        self._terms = [
            (word, digest(query.scope, "anywhere", term), digest(query.scope, "heading", term))
            for term, word in _sought_in(query.text)
        ]
        self.tokens = [token for _, *both in self._terms for token in both]

    def rank(self, listed: Mapping[str, Sequence[int]]) -> list[Ranked]:
        """A score is the share of the query's terms that a record has, a rare term weighing more.

        Of two that score the same, the one with the higher number comes first.
        """
        whole = 0.0
        earned: dict[int, float] = {}
        words: dict[int, list[str]] = {}
        for word, anywhere, heading in self._terms:
            in_heading = set(listed.get(heading, ()))
            numbers = in_heading.union(listed.get(anywhere, ()))
            weight = 1 / (1 + math.log(max(1, len(numbers))))
            whole += weight
            for number in numbers:
                credit = 1.0 if number in in_heading else _CREDIT_IN_CONTENT
                earned[number] = earned.get(number, 0.0) + weight * credit
                words.setdefault(number, []).append(word)
        scores = ((round(points / whole, 4), number) for number, points in earned.items())
        return [
            Ranked(number, score, f"has {', '.join(words[number][:_WORDS_IN_WHY])}")
            for score, number in heapq.nlargest(self._query.top_k, scores)
            if score >= self._query.min_score
        ]


def _sought_in(text: str) -> list[tuple[str, str]]:
    if len(text) > 2 * _CHARACTERS_AT_EACH_END:
        text = f"{text[:_CHARACTERS_AT_EACH_END]} {text[-_CHARACTERS_AT_EACH_END:]}"
    terms = list(terms_of(text).items())
    del terms[_TERMS_AT_EACH_END:-_TERMS_AT_EACH_END]
    return terms
