"""All that a kernel knows, apart from its messages."""

from enum import StrEnum

from attrs import Factory, define, evolve, frozen

from greenroom.kernel._protocol.effects import CallProvider, Effect, ExecuteTool
from greenroom.kernel._values.amounts import NOTHING, Amounts
from greenroom.kernel._values.budgets import Budget, Limits, Usage
from greenroom.kernel._values.endings import CancelReason, Failure, Termination
from greenroom.kernel._values.messages import Message, ToolSpec
from greenroom.kernel._values.permissions import Grant


class Lifecycle(StrEnum):
    """Where a session stands. It is `suspended` when it awaits only people, children or timers."""

    CREATED = "created"
    CONFIGURED = "configured"
    RUNNING = "running"
    SUSPENDED = "suspended"
    COMPLETED = "completed"
    CANCELLED = "cancelled"
    FAILED = "failed"


@frozen(kw_only=True)
class Config:
    """A session's settings. The last three matter only to a `TransactionalKernel`."""

    instructions: str = ""
    tools: tuple[ToolSpec, ...] = ()
    host_effect_retry_attempts: int = 3
    event_replay_capacity: int = 256
    completed_effect_replay_capacity: int = 256
    max_input_bytes: int = 16 * 1024 * 1024


@define(kw_only=True)
class OpenCall:
    """A call of the current turn, and the place in history that is kept for its result."""

    tool: str
    position: int
    cost: Amounts = NOTHING
    secret: bool = False
    counted: bool = False
    """Whether it has started, and so is part of the run's usage."""
    result: Message | None = None
    edited_to: str | None = None
    failed_requests: int = 0
    waited_ms: int = 0


@frozen
class Ending:
    """A decision to end the run, which takes effect when the step closes."""

    termination: Termination
    failure: Failure | None = None
    cancel_reason: CancelReason | None = None


@define(kw_only=True)
class RunState:
    """The run in progress."""

    id: str
    limits: Limits
    started_ms: int
    turns: int = 0
    retries: int = 0
    usage: Usage = Usage()
    waited_ms: int = 0
    text: str = ""
    incomplete: bool = False
    calls: dict[str, OpenCall] = Factory(dict)
    spent: Budget | None = None
    ending: Ending | None = None
    after_turn: Ending | None = None
    """An ending that waits for the turn's other calls, so that none is left running."""


@define(kw_only=True)
class State:
    """A session. `held` are preloaded messages that wait for a gap between turns."""

    operation_id: str | None = None
    step_seq: int = 0
    now_ms: int = 0
    config: Config = Config()
    run: RunState | None = None
    last_termination: Termination | None = None
    pending: dict[str, Effect] = Factory(dict)
    held: tuple[Message, ...] = ()
    grants: tuple[tuple[str, Grant], ...] = ()
    """The standing grants, by the name of the tool."""

    @property
    def lifecycle(self) -> Lifecycle:
        """Derived, so that it can never disagree with the rest."""
        if self.run is not None:
            working = any(isinstance(e, CallProvider | ExecuteTool) for e in self.pending.values())
            return Lifecycle.RUNNING if working else Lifecycle.SUSPENDED
        match self.last_termination:
            case None:
                return Lifecycle.CONFIGURED if self.step_seq else Lifecycle.CREATED
            case Termination.COMPLETED:
                return Lifecycle.COMPLETED
            case Termination.USER_ABORT:
                return Lifecycle.CANCELLED
            case _:
                return Lifecycle.FAILED

    def copy(self) -> "State":
        """A copy that shares nothing mutable."""
        run = self.run
        if run is not None:
            run = evolve(run, calls={id: evolve(call) for id, call in run.calls.items()})
        return evolve(self, run=run, pending=dict(self.pending))
