from ._checkpoint import Checkpoint as Checkpoint
from ._conduct.protocol import (
    BudgetUsageReported as BudgetUsageReported,
    CriteriaGateFired as CriteriaGateFired,
    EntropyAlert as EntropyAlert,
    EntropySample as EntropySample,
    EvaluateMilestone as EvaluateMilestone,
    LoadMilestoneContract as LoadMilestoneContract,
    MilestoneAdvanced as MilestoneAdvanced,
    MilestoneBlocked as MilestoneBlocked,
    MilestoneResult as MilestoneResult,
    RepeatFuseTripped as RepeatFuseTripped,
    RolledBack as RolledBack,
    RoundPaced as RoundPaced,
)
from ._conduct.settings import (
    EntropyWatch as EntropyWatch,
    LoopSettings as LoopSettings,
    Phase as Phase,
    RepeatFuse as RepeatFuse,
    Rounds as Rounds,
)
from ._context.knowledge import Knowledge as Knowledge
from ._context.protocol import (
    AddKnowledge as AddKnowledge,
    AddSystemMessage as AddSystemMessage,
    ArchivePageOut as ArchivePageOut,
    ArchiveResult as ArchiveResult,
    Compressed as Compressed,
    ContextBudgetExceeded as ContextBudgetExceeded,
    ForceCompact as ForceCompact,
    KnowledgeBudgetExceeded as KnowledgeBudgetExceeded,
    KnowledgeSwept as KnowledgeSwept,
    LargeResultSpooled as LargeResultSpooled,
    PageIn as PageIn,
    PageOutArchived as PageOutArchived,
    RemoveKnowledge as RemoveKnowledge,
    SpoolLargeResult as SpoolLargeResult,
    SpoolResult as SpoolResult,
    SummaryResult as SummaryResult,
    TaskUpdated as TaskUpdated,
    UpdateTask as UpdateTask,
    WriteSummary as WriteSummary,
)
from ._context.settings import ContextSettings as ContextSettings, Tier as Tier
from ._context.task import Task as Task
from ._governance.capabilities import Capability as Capability, SkillSpec as SkillSpec
from ._governance.policy import (
    Constraint as Constraint,
    Policy as Policy,
    RateLimit as RateLimit,
    Rule as Rule,
)
from ._governance.protocol import (
    CapabilityChanged as CapabilityChanged,
    CapabilityCommand as CapabilityCommand,
    ControlRequestRejected as ControlRequestRejected,
    MountCapability as MountCapability,
    SkillActivated as SkillActivated,
    SkillDeactivated as SkillDeactivated,
    UnmountCapability as UnmountCapability,
)
from ._json import from_json as from_json, to_json as to_json
from ._kernel import Kernel as Kernel
from ._loop.state import Lifecycle as Lifecycle
from ._memory.protocol import (
    MemoryPersistResult as MemoryPersistResult,
    MemoryQueryResult as MemoryQueryResult,
    MemoryRecalled as MemoryRecalled,
    MemoryValidationFailed as MemoryValidationFailed,
    MemoryWritten as MemoryWritten,
    PersistMemory as PersistMemory,
    PromotionSuggested as PromotionSuggested,
    QueryMemory as QueryMemory,
    SearchMemory as SearchMemory,
    WriteMemory as WriteMemory,
)
from ._memory.records import (
    MemoryHit as MemoryHit,
    MemoryPolicy as MemoryPolicy,
    MemoryQuery as MemoryQuery,
    MemoryRecord as MemoryRecord,
    MemoryScope as MemoryScope,
)
from ._protocol.effects import (
    CallProvider as CallProvider,
    Done as Done,
    Effect as Effect,
    ExecuteTool as ExecuteTool,
    HandOff as HandOff,
    Preempt as Preempt,
    RequestApproval as RequestApproval,
    SetTimer as SetTimer,
    SpawnChild as SpawnChild,
)
from ._protocol.envelope import Input as Input, Step as Step
from ._protocol.events import (
    AddHistoryMessage as AddHistoryMessage,
    Answer as Answer,
    ApprovalError as ApprovalError,
    ApprovalRequired as ApprovalRequired,
    ApprovalResult as ApprovalResult,
    BudgetRefused as BudgetRefused,
    CancelOperation as CancelOperation,
    Command as Command,
    CompleteRun as CompleteRun,
    ConfigureRun as ConfigureRun,
    Event as Event,
    HandedOver as HandedOver,
    Interrupted as Interrupted,
    LoadWorkflow as LoadWorkflow,
    PreemptResult as PreemptResult,
    PreloadHistory as PreloadHistory,
    PromptChanged as PromptChanged,
    ProviderError as ProviderError,
    ProviderResult as ProviderResult,
    Resume as Resume,
    StartRun as StartRun,
    SubAgentCompleted as SubAgentCompleted,
    TimerFired as TimerFired,
    ToolResult as ToolResult,
)
from ._protocol.faults import Fault as Fault, FaultCode as FaultCode, FaultError as FaultError
from ._protocol.observations import (
    ApprovalSettled as ApprovalSettled,
    BudgetExceeded as BudgetExceeded,
    ChildSpawned as ChildSpawned,
    EffectFailed as EffectFailed,
    HandedOff as HandedOff,
    MessageAdded as MessageAdded,
    Observation as Observation,
    Preempted as Preempted,
    RunFinished as RunFinished,
    ToolGated as ToolGated,
    Verdict as Verdict,
)
from ._signals.protocol import (
    DeliverSignal as DeliverSignal,
    SignalDisplaced as SignalDisplaced,
    SignalDisposed as SignalDisposed,
    SignalExpired as SignalExpired,
    SignalsPending as SignalsPending,
)
from ._signals.signal import Signal as Signal, SignalPolicy as SignalPolicy
from ._transactions.kernel import (
    Diagnostics as Diagnostics,
    Prepared as Prepared,
    TransactionalKernel as TransactionalKernel,
)
from ._values.amounts import Amounts as Amounts
from ._values.attachments import (
    Artifact as Artifact,
    Attachments as Attachments,
    Display as Display,
)
from ._values.budgets import (
    Budget as Budget,
    BudgetGrant as BudgetGrant,
    Limits as Limits,
    Usage as Usage,
)
from ._values.children import ChildTerms as ChildTerms, HandoffTerms as HandoffTerms
from ._values.endings import (
    CancelReason as CancelReason,
    Failure as Failure,
    FailureKind as FailureKind,
    NodeOutput as NodeOutput,
    NodeResult as NodeResult,
    NodeStatus as NodeStatus,
    Pace as Pace,
    RunResult as RunResult,
    Termination as Termination,
)
from ._values.history import History as History
from ._values.images import Image as Image
from ._values.messages import (
    Message as Message,
    Opaque as Opaque,
    Reply as Reply,
    ResultKind as ResultKind,
    StopReason as StopReason,
    ToolCall as ToolCall,
)
from ._values.permissions import (
    Grant as Grant,
    ProposedEffect as ProposedEffect,
    Question as Question,
    Risk as Risk,
)
from ._values.tools import ToolSpec as ToolSpec
from ._workflows.graph import Graph as Graph
from ._workflows.nodes import (
    Branch as Branch,
    DepPolicy as DepPolicy,
    Node as Node,
    NodeKind as NodeKind,
)
from ._workflows.protocol import (
    NodesRejected as NodesRejected,
    ReducerResult as ReducerResult,
    RunReducer as RunReducer,
    SubmitWorkflowNodes as SubmitWorkflowNodes,
    WorkflowCompleted as WorkflowCompleted,
    WorkflowNodeFinished as WorkflowNodeFinished,
    WorkflowNodesSubmitted as WorkflowNodesSubmitted,
    WorkflowNodeStarted as WorkflowNodeStarted,
)
