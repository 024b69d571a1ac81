"""What a host tells the kernel. Each `kind` is the event's name in stored records."""

from typing import ClassVar

from attrs import field, frozen
from attrs.converters import optional

from greenroom.kernel._conduct.protocol import LoadMilestoneContract, MilestoneResult
from greenroom.kernel._conduct.settings import LoopSettings
from greenroom.kernel._context.protocol import ContextAnswer, ContextCommand
from greenroom.kernel._context.settings import ContextSettings
from greenroom.kernel._governance.capabilities import SkillSpec
from greenroom.kernel._governance.policy import Policy
from greenroom.kernel._governance.protocol import GovernanceCommand
from greenroom.kernel._memory.protocol import MemoryAnswer, MemoryCommand
from greenroom.kernel._memory.records import MemoryPolicy
from greenroom.kernel._signals.protocol import DeliverSignal
from greenroom.kernel._values.attachments import Attachments
from greenroom.kernel._values.budgets import ONE_MODEL_CALL, Budget, BudgetGrant, Limits, Usage
from greenroom.kernel._values.endings import CancelReason, Failure, RunResult
from greenroom.kernel._values.images import Image
from greenroom.kernel._values.messages import Message, Reply, ResultKind, clean_text
from greenroom.kernel._values.packing import packed
from greenroom.kernel._values.permissions import Question
from greenroom.kernel._values.tools import ToolSpec
from greenroom.kernel._workflows.graph import Graph
from greenroom.kernel._workflows.protocol import ReducerResult, SubmitWorkflowNodes


@frozen(kw_only=True)
class ConfigureRun:
    """Change settings. The patch is validated whole, and a field left None stays as it is.

    No skill hides the `stable_core_tools`. With `model_summaries` a model is asked to sum up what
    is archived, and with `recall` memory is searched as each run starts. `speaker` is the agent
    whose settings these are, if it came by a handoff.
    """

    kind: ClassVar[str] = "configure_run"
    instructions: str | None = None
    tools: tuple[ToolSpec, ...] | None = None
    loop: LoopSettings | None = None
    context: ContextSettings | None = None
    model_summaries: bool | None = None
    policies: tuple[Policy, ...] | None = None
    skills: tuple[SkillSpec, ...] | None = None
    stable_core_tools: tuple[str, ...] | None = None
    memory: MemoryPolicy | None = None
    recall: bool | None = None
    speaker: str | None = None
    host_effect_retry_attempts: int | None = None
    event_replay_capacity: int | None = None
    completed_effect_replay_capacity: int | None = None
    max_input_bytes: int | None = None


@frozen(kw_only=True)
class PreloadHistory:
    """Append messages whose calls all have results. During a run they wait for the turn's end."""

    kind: ClassVar[str] = "preload_history"
    messages: tuple[Message, ...]


@frozen(kw_only=True)
class AddHistoryMessage:
    """As `PreloadHistory`, for one message without calls."""

    kind: ClassVar[str] = "add_history_message"
    message: Message


Command = (
    PreloadHistory
    | AddHistoryMessage
    | DeliverSignal
    | LoadMilestoneContract
    | ContextCommand
    | GovernanceCommand
    | MemoryCommand
    | SubmitWorkflowNodes
)


@frozen(kw_only=True)
class StartRun:
    """Start a run with the user's message, keeping the conversation so far.

    `criteria` are added to the configured ones. A run that only `wakes` the session completes at
    once unless a signal waits.
    """

    kind: ClassVar[str] = "start_run"
    text: str = field(converter=clean_text)
    images: tuple[Image, ...] = ()
    run_id: str = ""
    limits: Limits = Limits()
    criteria: tuple[str, ...] = ()
    grant: BudgetGrant | None = None
    wakes: bool = False


@frozen(kw_only=True)
class LoadWorkflow(StartRun):
    """Start a run that follows a `graph`, with `text` as its input, and calls no model itself."""

    kind: ClassVar[str] = "load_workflow"
    graph: Graph


@frozen(kw_only=True)
class Resume:
    """Start the first run from preloaded history, with no new message."""

    kind: ClassVar[str] = "resume"
    run_id: str = ""
    limits: Limits = Limits()


@frozen(kw_only=True)
class CompleteRun:
    """End the run, whatever it awaits: as completed, or with a `failure` as an error."""

    kind: ClassVar[str] = "complete_run"
    failure: Failure | None = None


@packed
@frozen(kw_only=True)
class ProviderResult:
    """Answers `CallProvider` with the model's reply, and its `cost` if the model has prices.

    A reply with an `objection` is sent back to the model with that text, and its calls do not run.
    """

    kind: ClassVar[str] = "provider_result"
    effect_id: str
    reply: Reply
    cost: float | None = None
    objection: str | None = field(default=None, converter=optional(clean_text))


@frozen(kw_only=True)
class ProviderError:
    """Answers `CallProvider` with a failure that the host has given up retrying."""

    kind: ClassVar[str] = "provider_error"
    effect_id: str
    failure: Failure
    usage: Usage = ONE_MODEL_CALL


@frozen(kw_only=True)
class PromptChanged:
    """Answers `CallProvider` unasked: the model is to be asked with these settings instead."""

    kind: ClassVar[str] = "prompt_changed"
    effect_id: str
    instructions: str = field(converter=clean_text)
    tools: tuple[ToolSpec, ...]


@frozen(kw_only=True)
class BudgetRefused:
    """Answers `CallProvider`, `ExecuteTool` or `SpawnChild`: a budget of the tree is spent."""

    kind: ClassVar[str] = "budget_refused"
    effect_id: str
    budget: Budget


@packed
@frozen(kw_only=True)
class ToolResult:
    """Answers `ExecuteTool`. `started` says whether the tool's own code began to run.

    A `command` takes effect in the same step, and one for memory gives the call its result.
    `tokens` is the size of `text`, if the host has counted it. It may be `secret` though its call
    is not.
    """

    kind: ClassVar[str] = "tool_results"
    effect_id: str
    text: str = field(converter=clean_text)
    result: ResultKind = ResultKind.OK
    started: bool = True
    code: str | None = None
    nothing_happened: bool = False
    images: tuple[Image, ...] = ()
    attachments: Attachments | None = None
    command: Command | None = None
    tokens: int | None = None
    secret: bool = False


@frozen(kw_only=True)
class ApprovalRequired:
    """Answers `ExecuteTool`: these validated arguments need a person's approval first."""

    kind: ClassVar[str] = "approval_required"
    effect_id: str
    arguments_json: str = field(converter=clean_text)
    expires_in_ms: int | None = None
    question: Question = Question()


@frozen(kw_only=True)
class ApprovalResult:
    """Answers `RequestApproval`. `arguments_json` replaces what the approver was shown.

    `level` is the approver's authority. A `standing` approval covers the tool's later calls.
    """

    kind: ClassVar[str] = "approval_result"
    effect_id: str
    approved: bool
    arguments_json: str | None = field(default=None, converter=optional(clean_text))
    by: str | None = field(default=None, converter=optional(clean_text))
    reason: str | None = field(default=None, converter=optional(clean_text))
    level: int = 0
    standing: bool = False


@frozen(kw_only=True)
class ApprovalError:
    """Answers `RequestApproval`: the host could not ask."""

    kind: ClassVar[str] = "approval_error"
    effect_id: str
    failure: Failure


@frozen(kw_only=True)
class SubAgentCompleted:
    """Answers `SpawnChild`, however the child ended, or why it was never `started`."""

    kind: ClassVar[str] = "sub_agent_completed"
    effect_id: str
    result: RunResult
    started: bool = True


@frozen(kw_only=True)
class HandedOver:
    """Answers `HandOff` with the new agent's settings."""

    kind: ClassVar[str] = "handed_over"
    effect_id: str
    settings: ConfigureRun


@frozen(kw_only=True)
class TimerFired:
    """Answers `SetTimer`."""

    kind: ClassVar[str] = "timer_fired"
    effect_id: str


@packed
@frozen(kw_only=True)
class Interrupted:
    """Answers an effect that a cancel or a crash cut short. `text` is what a model had shown.

    `usage` is that of a reply which had come whole, and which the host had yet to pass on.
    """

    kind: ClassVar[str] = "interrupted"
    effect_id: str
    started: bool
    text: str = field(default="", converter=clean_text)
    usage: Usage | None = None


WorkAnswer = (
    ProviderResult
    | ToolResult
    | ProviderError
    | PromptChanged
    | BudgetRefused
    | ApprovalRequired
    | ApprovalResult
    | ApprovalError
    | SubAgentCompleted
    | TimerFired
    | Interrupted
    | HandedOver
    | MilestoneResult
    | ContextAnswer
    | MemoryAnswer
    | ReducerResult
)


def _in_normal_form(outcomes: tuple[WorkAnswer, ...]) -> tuple[WorkAnswer, ...]:
    return tuple(sorted(dict.fromkeys(outcomes), key=lambda outcome: outcome.effect_id))


@frozen(kw_only=True)
class PreemptResult:
    """Answers `Preempt` with what became of each effect, as a cancel does, or with a `failure`."""

    kind: ClassVar[str] = "preempt_result"
    effect_id: str
    outcomes: tuple[WorkAnswer, ...] = field(default=(), converter=_in_normal_form)
    failure: Failure | None = None


Answer = WorkAnswer | PreemptResult


@packed
@frozen(kw_only=True)
class CancelOperation:
    """End the run, once the host has stopped its work, with what became of each effect.

    A tool call with no outcome here is taken to be in doubt. A stale outcome is ignored.
    """

    kind: ClassVar[str] = "cancel_operation"
    reason: CancelReason = CancelReason.USER
    outcomes: tuple[WorkAnswer, ...] = field(default=(), converter=_in_normal_form)


Event = (
    ConfigureRun
    | Command
    | StartRun
    | LoadWorkflow
    | Resume
    | CompleteRun
    | CancelOperation
    | Answer
)
