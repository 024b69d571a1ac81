"""What is remembered, and how it is asked for."""

from typing import Literal, TypeAlias

from attrs import field, frozen

from greenroom.kernel._values import checks
from greenroom.kernel._values.messages import clean_text

MemoryKind: TypeAlias = Literal["user", "feedback", "project", "reference"]
Author: TypeAlias = Literal["model", "host", "extraction"]
Trust: TypeAlias = Literal["untrusted", "user_asserted", "host_verified"]


@frozen
class MemoryScope:
    """Whose memory it is. The operator's `tenant` is None."""

    tenant: str | None
    namespace: str


@frozen(kw_only=True)
class MemoryRecord:
    """One thing that is remembered. Its `scope`, `kind` and `name` together are its key.

    It is forgotten `ttl_days` after its last update, unless it is `pinned`.
    """

    id: str
    scope: MemoryScope
    name: str = field(converter=clean_text)
    kind: MemoryKind = "project"
    content: str = field(converter=clean_text)
    description: str = field(converter=clean_text)
    author: Author = "model"
    trust: Trust = "untrusted"
    created_ms: int = 0
    updated_ms: int = 0
    last_recalled_ms: int | None = None
    recall_count: int = 0
    confidence: float = 1.0
    pinned: bool = False
    ttl_days: float | None = None


@frozen(kw_only=True)
class MemoryQuery:
    """A search for the best `top_k` records of a scope, of any kind or of these `kinds`."""

    scope: MemoryScope
    text: str = field(converter=clean_text)
    top_k: int = 5
    kinds: tuple[MemoryKind, ...] = ()
    min_score: float = 0.0


@frozen
class MemoryHit:
    """A record that a search found, with a `score` from 0 to 1, and `why` it matched."""

    record: MemoryRecord
    score: float
    why: str = ""


@frozen(kw_only=True)
class MemoryPolicy:
    """The bounds on a session's use of memory.

    `writes` is the most in any `write_seconds`. Promotion is suggested for a record when it has
    been recalled `promote_after` times.
    """

    validate: bool = field(default=True, validator=checks.flag)
    max_content_bytes: int = field(default=10_000, validator=checks.whole(1, 1_000_000))
    max_name_bytes: int = field(default=100, validator=checks.whole(1, 1000))
    top_k: int = field(default=5, validator=checks.whole(1, 100))
    promote_after: int | None = field(default=None, validator=checks.whole(1, optional=True))
    writes: int | None = field(default=None, validator=checks.whole(0, 10_000, optional=True))
    write_seconds: float = field(default=60.0, validator=checks.number(0.001))
