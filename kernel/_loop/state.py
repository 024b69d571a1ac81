"""All that a kernel knows, apart from its messages."""

from enum import StrEnum

from attrs import Factory, define, evolve, frozen

from greenroom.kernel._conduct.entropy import EntropyState
from greenroom.kernel._conduct.settings import LoopSettings
from greenroom.kernel._conduct.state import MilestoneState, RoundState
from greenroom.kernel._context.protocol import ContextEffect
from greenroom.kernel._context.settings import ContextSettings
from greenroom.kernel._context.state import ContextState
from greenroom.kernel._context.state_turn import Note
from greenroom.kernel._context.task import Task
from greenroom.kernel._governance.capabilities import ActiveSkill, Mount, SkillSpec
from greenroom.kernel._governance.policy import Policy
from greenroom.kernel._governance.rates import Slot
from greenroom.kernel._memory.records import MemoryPolicy
from greenroom.kernel._protocol.effects import Effect, RequestApproval, SetTimer, SpawnChild
from greenroom.kernel._signals.queue import SignalQueue
from greenroom.kernel._values.amounts import NOTHING, Amounts
from greenroom.kernel._values.budgets import Budget, BudgetGrant, Limits, Usage
from greenroom.kernel._values.children import HandoffTerms
from greenroom.kernel._values.endings import CancelReason, Failure, Termination
from greenroom.kernel._values.messages import Message, ToolCall
from greenroom.kernel._values.packing import packed
from greenroom.kernel._values.permissions import Grant
from greenroom.kernel._values.tools import ToolSpec
from greenroom.kernel._workflows.progress import Progress


class Lifecycle(StrEnum):
    """Where a session stands. It is `suspended` when it awaits only people, children or timers."""

    CREATED = "created"
    CONFIGURED = "configured"
    RUNNING = "running"
    SUSPENDED = "suspended"
    COMPLETED = "completed"
    CANCELLED = "cancelled"
    FAILED = "failed"


@packed
@frozen(kw_only=True)
class Config:
    """A session's settings. The last three matter only to a `TransactionalKernel`."""

    instructions: str = ""
    tools: tuple[ToolSpec, ...] = ()
    loop: LoopSettings = LoopSettings()
    context: ContextSettings = ContextSettings()
    model_summaries: bool = False
    policies: tuple[Policy, ...] = ()
    skills: tuple[SkillSpec, ...] = ()
    stable_core_tools: tuple[str, ...] = ()
    memory: MemoryPolicy = MemoryPolicy()
    recall: bool = False
    speaker: str = ""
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
    """How often its approver could not be asked, or its child has failed."""
    waited_ms: int = 0


@packed
@frozen
class Ending:
    """A decision to end the run, which takes effect when the step closes."""

    termination: Termination
    failure: Failure | None = None
    cancel_reason: CancelReason | None = None


@frozen
class Overflow:
    """The provider has refused so many prompts in a row as too long, the last of `tokens`."""

    count: int
    tokens: int
    failure: Failure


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
    task_position: int | None = None
    grant: BudgetGrant | None = None
    host_failures: int = 0
    """How often in a row the host has failed at one effect."""
    overflow: Overflow | None = None
    cut_offs: int = 0
    last_calls: tuple[ToolCall, ...] = ()
    streak: int = 0
    """How many replies in a row have made the `last_calls`."""
    stuck: bool = False
    rollbacks: int = 0
    task_before_turn: Task | None = None
    """Set only if a call of the open turn has changed the task."""
    gate_fired: bool = False
    entropy: EntropyState = EntropyState()
    milestones: MilestoneState = MilestoneState()
    round: RoundState = RoundState()
    handoff: HandoffTerms | None = None
    workflow: Progress | None = None
    submissions: tuple[str, ...] = ()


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
    turns: int = 0
    """Those of all its runs, by which leases are counted."""
    speaker: str = ""
    """The agent that a handoff has given the conversation to."""
    replies_by: tuple[tuple[str, int], ...] = ()
    """How many replies each speaker had given by the last handoff."""
    task: Task | None = None
    notes: tuple[Note, ...] = ()
    context: ContextState = ContextState()
    chores: tuple[ContextEffect, ...] = ()
    """What the host must do, one at a time, before the next model call. They have no ids yet."""
    correction: int = 0
    """How many tokens more than our estimate the provider counts in the prompt."""
    replied_ms: int = 0
    mounts: tuple[Mount, ...] = ()
    active_skills: tuple[ActiveSkill, ...] = ()
    slots: tuple[Slot, ...] = ()
    signals: SignalQueue = SignalQueue()
    signal_timer: str | None = None
    memory_writes: tuple[int, ...] = ()

    @property
    def awaits_host(self) -> bool:
        """Whether the run must wait for an answer. The timer of a signal holds nothing up."""
        return len(self.pending) > (self.signal_timer is not None)

    @property
    def lifecycle(self) -> Lifecycle:
        """Derived, so that it can never disagree with the rest."""
        if self.run is not None:
            waits = (RequestApproval, SpawnChild, SetTimer)
            working = not all(isinstance(effect, waits) for effect in self.pending.values())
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

    def turn_after(self, lease_turns: int | None) -> int | None:
        """When a lease that is given now ends. An open turn is not part of it."""
        is_open = self.run is not None and bool(self.run.calls)
        return None if lease_turns is None else self.turns + is_open + lease_turns

    def copy(self) -> "State":
        """A copy that shares nothing mutable."""
        run = self.run
        if run is not None:
            run = evolve(run, calls={id: evolve(call) for id, call in run.calls.items()})
            run.workflow = run.workflow and run.workflow.copy()
        return evolve(self, run=run, pending=dict(self.pending))
