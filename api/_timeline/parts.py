"""What a timeline is made of. Every string is plain text, whoever wrote it."""

from typing import Literal, TypeAlias

from attrs import frozen

SpanKind: TypeAlias = Literal["run", "model", "tool", "approval"]
MarkKind: TypeAlias = Literal["fault", "cancel", "spread", "crash", "resume", "note"]
Status: TypeAlias = Literal["ok", "failed", "cancelled", "frozen", "open"]
Details: TypeAlias = tuple[tuple[str, str], ...]
"""Names and values, shown on hover and focus. An empty value is left out."""


@frozen(order=True)
class Moment:
    """A place in the order of events. Many moments can have the same `seconds`."""

    order: int
    seconds: float


@frozen(kw_only=True)
class Mark:
    """Something that took no time. A `spread` is a cancel that came down from the parent run."""

    kind: MarkKind
    at: Moment
    label: str
    details: Details = ()


@frozen(kw_only=True)
class Span:
    """Something with a start and an end. `ending` says its `status` in a word or two.

    A run has an `id`, the id of the `parent` run that started it, and the `cancels` that hit it.
    """

    kind: SpanKind
    start: Moment
    end: Moment
    label: str
    status: Status
    ending: str
    details: Details = ()
    id: str | None = None
    parent: str | None = None
    cancels: tuple[Mark, ...] = ()


@frozen(kw_only=True)
class Lane:
    """A session, drawn beneath the lane whose id is `parent`."""

    id: str
    title: str
    parent: str | None = None
    spans: tuple[Span, ...] = ()
    marks: tuple[Mark, ...] = ()


@frozen(kw_only=True)
class Timeline:
    """A page. `summary` is a few short facts, and `story` is preformatted text."""

    title: str
    summary: tuple[str, ...] = ()
    story: str = ""
    lanes: tuple[Lane, ...] = ()
