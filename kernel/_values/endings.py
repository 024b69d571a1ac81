"""How runs end."""

from enum import StrEnum
from typing import Literal

from attrs import field, frozen

from greenroom.kernel._values.budgets import Usage
from greenroom.kernel._values.messages import clean_text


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
