"""How runs end."""

from enum import StrEnum
from typing import Literal

from attrs import field, frozen

from greenroom.kernel._values.budgets import Usage
from greenroom.kernel._values.messages import clean_text
from greenroom.kernel._values.packing import packed


class Termination(StrEnum):
    """Why a run ended."""

    COMPLETED = "completed"
    MAX_TURNS = "max_turns"
    TOKEN_BUDGET = "token_budget"
    COST_BUDGET = "cost_budget"
    CALL_BUDGET = "call_budget"
    """`Limits.model_calls` or `Limits.tool_calls` ran out."""
    TIMEOUT = "timeout"
    """`Limits.seconds` ran out."""
    USER_ABORT = "user_abort"
    """The run was cancelled, for any `CancelReason`."""
    CONTEXT_OVERFLOW = "context_overflow"
    NO_PROGRESS = "no_progress"
    """The model kept repeating the same calls."""
    MILESTONE_EXCEEDED = "milestone_exceeded"
    """A milestone failed as often as it may."""
    ERROR = "error"


class CancelReason(StrEnum):
    """Who or what cancelled a run."""

    USER = "user"
    DEADLINE = "deadline"
    LEASE_LOST = "lease_lost"
    HOST_SHUTDOWN = "host_shutdown"


class FailureKind(StrEnum):
    """What went wrong in the host. The kernel decides by this, never by an error's text."""

    AUTH = "auth"
    RATE_LIMIT = "rate_limit"
    OVERFLOW = "overflow"
    BAD_REQUEST = "bad_request"
    NOT_FOUND = "not_found"
    SERVER = "server"
    CONNECTION = "connection"
    TIMEOUT = "timeout"
    INTERNAL = "internal"
    """Code in this process failed, such as a model function or an approval callback."""
    BLOCKED = "blocked"
    """A hook stopped the run."""
    INVALID_OUTPUT = "invalid_output"
    """Replies were sent back until `Limits.retries` ran out."""
    TOOLS_UNAVAILABLE = "tools_unavailable"
    """A server could not say which tools it has."""
    ISOLATION = "isolation"
    """A child could not be kept apart as its terms demand."""
    SUB_AGENT = "sub_agent"
    """A child failed whose failure is to be propagated."""


@frozen
class Failure:
    """An error as data."""

    kind: FailureKind
    message: str = field(converter=clean_text)


@frozen(kw_only=True)
class Pace:
    """What is to follow a round."""

    next: Literal["continue", "sleep", "stop"]
    reason: str = field(default="", converter=clean_text)
    delay_ms: int = 0


class NodeStatus(StrEnum):
    """How a node of a workflow ended."""

    COMPLETED = "completed"
    COMPLETED_PARTIAL = "completed_partial"
    """Its agent reached a limit, or only some of its items completed."""
    FAILED = "failed"
    SKIPPED_UPSTREAM_FAILED = "skipped_upstream_failed"
    """Its dependencies did not end as its `dep_policy` asks."""
    SKIPPED = "skipped"
    """It is on a branch that was not chosen."""
    NOT_STARTED = "not_started"
    """The workflow was cancelled, or reached a limit, before its turn."""


@frozen
class NodeOutput:
    """A text that passes between nodes.

    `author` is the agent or function whose type reads it. A `structured` one is known to be JSON.
    """

    text: str
    author: str = ""
    structured: bool = False
    quarantined: bool = False
    patch: str = ""
    """What its agent changed in a worktree."""


@frozen(kw_only=True)
class NodeResult:
    """The end of a node. It has one output at most, unless it `is_list`.

    The workflow's own result is made of those that are `final`. `label` is a classifier's choice.
    """

    name: str
    status: NodeStatus
    outputs: tuple[NodeOutput, ...] = ()
    is_list: bool = False
    label: str | None = None
    termination: Termination | None = None
    failure: Failure | None = None
    final: bool = False

    @property
    def has_output(self) -> bool:
        """Whether it has anything to pass on, if only an empty list."""
        return bool(self.outputs) or self.status is NodeStatus.COMPLETED


@packed
@frozen(kw_only=True)
class RunResult:
    """The end of a run. `waited_ms` is the time that people and sleeps took.

    `text` is its last reply, which is `incomplete` if a limit, a filter or a cancel cut it short.
    The host adds the `patch` of a child that worked in a worktree.
    """

    termination: Termination
    text: str = ""
    incomplete: bool = False
    usage: Usage = Usage()
    turns: int = 0
    waited_ms: int = 0
    failure: Failure | None = None
    cancel_reason: CancelReason | None = None
    pace: Pace | None = None
    speaker: str = ""
    patch: str = field(default="", converter=clean_text, repr=False)
    nodes: tuple[NodeResult, ...] = ()
    """Those of a workflow."""
    submissions: tuple[str, ...] = ()
    """The batches of nodes that it asks its parent's workflow to add."""
