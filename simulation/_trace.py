"""What happened in one simulated run."""

import hashlib
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Generic, Literal, TypeAlias, TypeVar

import msgspec
from attrs import field, frozen

from greenroom._timeline import render
from greenroom.simulation._picture import timeline_of

T = TypeVar("T", covariant=True)

EventKind: TypeAlias = Literal[
    "run_submitted",
    "run_ended",
    "cancel_requested",
    "model_started",
    "model_ended",
    "tool_started",
    "tool_ended",
    "approval_requested",
    "approval_settled",
    "noted",
    "fault",
    "crashed",
    "resumed",
]


@frozen(kw_only=True)
class TraceEvent:
    """Something that the fake world saw, at a scheduler `step` and `time` virtual seconds in.

    `subject` is the agent, model, tool or kind of fault. `status` says how something ended, or why
    it was cancelled. `call_id` pairs the start of a tool call or an approval with its end.
    The `subject` of a `noted` one is the kind of a kernel's observation, such as `handed_off`.
    """

    step: int
    time: float
    kind: EventKind
    run_id: str | None = None
    subject: str = ""
    call_id: str = ""
    status: str = ""
    detail: str = ""

    def __str__(self) -> str:
        detail = self.detail and repr(self.detail)
        words = (self.run_id, self.kind, self.subject and repr(self.subject), self.status, detail)
        return f"step {self.step}, {self.time:.6g} s: " + " ".join(word for word in words if word)


@frozen(kw_only=True)
class TracedRun:
    """A run that the scenario or an agent started."""

    id: str
    session: str
    agent: str
    parent_id: str | None


@frozen(kw_only=True, slots=False)
class Trace(Generic[T]):
    """One run of a scenario. `faults` are those that fired, in the form that replays them.

    `result` is what the scenario returned. It is None if the scenario failed, or was `cut_short`
    because a fault took away an approval request that it was waiting for or answering.
    """

    seed: int
    events: tuple[TraceEvent, ...] = field(repr=False)
    runs: tuple[TracedRun, ...] = field(repr=False)
    faults: tuple[str, ...]
    result: T
    steps: int
    seconds: float
    cut_short: bool
    _schedule: int = field(repr=False)

    @cached_property
    def digest(self) -> str:
        """A hash of the events, the order of all tasks and the result; the same in any process."""
        content = msgspec.json.encode([self.events, self._schedule]) + plain(self.result)
        return hashlib.sha256(content).hexdigest()

    def to_html(self) -> str:
        """The timeline of this run, as one self-contained web page."""
        return render(timeline_of(self))

    def write_html(self, path: str | PathLike[str]) -> None:
        """Write `to_html()` to `path`, replacing any file that is there."""
        Path(path).write_text(self.to_html(), encoding="utf-8")


def plain(value: Any) -> bytes:
    """A value as JSON. Whatever is not data counts by its type, since a repr has addresses."""
    try:
        return msgspec.json.encode(value, order="deterministic", enc_hook=_as_data)
    except (TypeError, ValueError, RecursionError, OverflowError):
        return type(value).__name__.encode()


def _as_data(value: Any) -> object:
    is_pydantic_model = hasattr(type(value), "__pydantic_serializer__")
    return vars(value) if is_pydantic_model else type(value).__name__


def first_difference(first: Trace[Any], second: Trace[Any]) -> str:
    """Where two traces with different digests part."""
    for position in range(max(len(first.events), len(second.events))):
        one, other = (t.events[position : position + 1] for t in (first, second))
        if one != other:
            sides = [str(side[0]) if side else "(nothing more)" for side in (one, other)]
            return f"Event {position} differs:\n  first:  {sides[0]}\n  second: {sides[1]}"
    if plain(first.result) != plain(second.result):
        sides = [f"{trace.result!r:.200}" for trace in (first, second)]
        return f"The results differ:\n  first:  {sides[0]}\n  second: {sides[1]}"
    return (
        f"The tasks ran in another order, over {first.steps} and then {second.steps} steps. "
        "That order follows their names, which must hold no random id."
    )
