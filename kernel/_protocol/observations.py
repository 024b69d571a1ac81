"""What the kernel reports. Observations need no answer."""

from enum import StrEnum
from typing import ClassVar

from attrs import frozen

from greenroom.kernel._conduct.protocol import ConductObservation
from greenroom.kernel._context.protocol import ContextObservation
from greenroom.kernel._governance.protocol import GovernanceObservation
from greenroom.kernel._memory.protocol import MemoryObservation
from greenroom.kernel._protocol.effects import RequestApproval, SpawnChild
from greenroom.kernel._signals.protocol import SignalObservation
from greenroom.kernel._values.budgets import Budget
from greenroom.kernel._values.endings import Failure, RunResult
from greenroom.kernel._values.messages import Message
from greenroom.kernel._values.packing import packed
from greenroom.kernel._workflows.protocol import WorkflowObservation


@packed
@frozen(kw_only=True)
class MessageAdded:
    """A message is final. A result is reported on arrival, ahead of slower earlier calls."""

    kind: ClassVar[str] = "message_added"
    position: int
    message: Message


@frozen(kw_only=True)
class ToolGated:
    """A call awaits a person."""

    kind: ClassVar[str] = "tool_gated"
    request: RequestApproval


class Verdict(StrEnum):
    """How a wait for approval ended."""

    APPROVED = "approved"
    DENIED = "denied"
    EXPIRED = "expired"
    WITHDRAWN = "withdrawn"


@frozen(kw_only=True)
class ApprovalSettled:
    """The request `effect_id` is no longer open. `arguments_json` holds an approver's edit.

    That edit is `secret` if its call is, or if it holds a secret of the host's.
    """

    kind: ClassVar[str] = "approval_settled"
    effect_id: str
    verdict: Verdict
    by: str | None = None
    reason: str | None = None
    arguments_json: str | None = None
    standing: bool = False
    secret: bool = False


@frozen(kw_only=True)
class ChildSpawned:
    """A call was handed to a sub-agent."""

    kind: ClassVar[str] = "child_spawned"
    spawn: SpawnChild


@frozen(kw_only=True)
class Preempted:
    """The work in flight was stopped, and the run goes on without it."""

    kind: ClassVar[str] = "agent_preempted"
    effect_ids: tuple[str, ...]


@frozen(kw_only=True)
class HandedOff:
    """`agent` has the conversation from here on."""

    kind: ClassVar[str] = "handed_off"
    agent: str


@frozen(kw_only=True)
class BudgetExceeded:
    """A limit was reached. Unless it is of sub-agents or rounds, the closing call is next."""

    kind: ClassVar[str] = "budget_exceeded"
    budget: Budget


@frozen(kw_only=True)
class EffectFailed:
    """The host could not perform an effect."""

    kind: ClassVar[str] = "effect_failed"
    effect_id: str
    failure: Failure


@packed
@frozen(kw_only=True)
class RunFinished:
    """The run has ended; this is its last observation."""

    kind: ClassVar[str] = "run_finished"
    result: RunResult


Observation = (
    MessageAdded
    | ToolGated
    | ApprovalSettled
    | ChildSpawned
    | BudgetExceeded
    | EffectFailed
    | RunFinished
    | Preempted
    | HandedOff
    | ConductObservation
    | ContextObservation
    | GovernanceObservation
    | SignalObservation
    | MemoryObservation
    | WorkflowObservation
)
