"""What is wrong with a record, a query or its hits."""

from collections.abc import Sequence
from typing import get_args

from greenroom.kernel._memory.records import (
    MemoryHit,
    MemoryKind,
    MemoryPolicy,
    MemoryQuery,
    MemoryRecord,
    MemoryScope,
)
from greenroom.kernel._values.text import size_in_bytes

HOSTS_SCOPE = MemoryScope(None, "*")
"""In a query that the kernel makes by itself, this stands for the scope of the run."""

_MOST_DESCRIPTION_BYTES = 2000


def flaw_in_record(record: MemoryRecord, policy: MemoryPolicy) -> str | None:
    """Why the record may not be written, if it may not."""
    if flaw := _flaw_in_scope(record.scope):
        return flaw
    if not policy.validate:
        return None
    for name in ("id", "name", "description"):
        if not getattr(record, name).strip():
            return f"its {name} is blank"
    if record.kind not in get_args(MemoryKind):
        return f"its kind must be one of {', '.join(get_args(MemoryKind))}"
    limits = {
        "name": policy.max_name_bytes,
        "description": _MOST_DESCRIPTION_BYTES,
        "content": policy.max_content_bytes,
    }
    for name, most in limits.items():
        if (size := size_in_bytes(getattr(record, name))) > most:
            return f"its {name} has {size:,} bytes, and the limit is {most:,}"
    return None


def flaw_in_query(query: MemoryQuery) -> str | None:
    """Why the query cannot be made, if it cannot."""
    if not query.text.strip():
        return "the query is blank"
    if query.top_k < 1:
        return "top_k must be at least 1"
    if not 0 <= query.min_score <= 1:
        return "min_score must be from 0 to 1"
    if not set(query.kinds) <= set(get_args(MemoryKind)):
        return f"kinds must be among {', '.join(get_args(MemoryKind))}"
    return _flaw_in_scope(query.scope)


def flaw_in_hits(hits: Sequence[MemoryHit], query: MemoryQuery) -> str | None:
    """Why these cannot be the answer to the query, if they cannot."""
    ids = {hit.record.id for hit in hits} - {""}
    if len(hits) > query.top_k:
        return f"there are more than {query.top_k} hits"
    if len(ids) < len(hits):
        return "a hit's id is empty or repeated"
    for hit in hits:
        if query.scope not in (HOSTS_SCOPE, hit.record.scope):
            return "a hit is from another scope"
        if query.kinds and hit.record.kind not in query.kinds:
            return "a hit is of a kind that was not asked for"
        if not query.min_score <= hit.score <= 1:
            return f"a hit's score is not from {query.min_score:g} to 1"
    return None


def _flaw_in_scope(scope: MemoryScope) -> str | None:
    is_blank = scope.tenant == "" or not scope.namespace.strip()
    return "its tenant or namespace is blank" if is_blank else None
