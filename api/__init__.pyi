from ._agent import Agent as Agent
from .actors._agents.context_policy import ContextPolicy as ContextPolicy
from .actors._agents.loop import Loop as Loop, Milestone as Milestone
from .actors._agents.offers import Handoff as Handoff, SubAgent as SubAgent
from .actors._approvals.requests import (
    ApprovalRequest as ApprovalRequest,
    Decision as Decision,
    EffectSummary as EffectSummary,
)
from .actors._errors import (
    AgentChanged as AgentChanged,
    RunError as RunError,
    RunNotCompleted as RunNotCompleted,
    RunNotFound as RunNotFound,
    RuntimeClosed as RuntimeClosed,
    SessionBusy as SessionBusy,
    UnknownAgent as UnknownAgent,
)
from .actors._past.errors import (
    ImportRefused as ImportRefused,
    SessionExists as SessionExists,
    SessionNotFound as SessionNotFound,
)
from .actors._past.listing import SessionInfo as SessionInfo
from .actors._runs.outcome import Outcome as Outcome
from .actors._runtime.approvals import Approvals as Approvals
from .actors._runtime.doubts import DoubtfulCall as DoubtfulCall, Doubts as Doubts
from .actors._runtime.opening import open_runtime as open_runtime
from .actors._runtime.run import Run as Run
from .actors._runtime.runtime import Runtime as Runtime
from .actors._runtime.session import Session as Session
from .actors._runtime.statistics import Statistics as Statistics
from .actors._runtime.status import RunStatus as RunStatus
from .effects._errors import GreenroomError as GreenroomError
from .effects._hooks import Hooks as Hooks, Retry as Retry
from .effects._memory.option import Memory as Memory
from .effects._models.chat import OpenAIChat as OpenAIChat
from .effects._models.errors import ModelError as ModelError
from .effects._models.messages import Anthropic as Anthropic
from .effects._models.prices import Prices as Prices
from .effects._models.responses import OpenAIResponses as OpenAIResponses
from .effects._models.settings import ModelSettings as ModelSettings
from .effects._policies import load_policy as load_policy
from .effects._skills import Skill as Skill, load_skills as load_skills
from .effects._stores.errors import (
    ApprovalClosed as ApprovalClosed,
    InboxFull as InboxFull,
    StoreError as StoreError,
)
from .effects._tools.context import Context as Context
from .effects._tools.contract import Tool as Tool, tool as tool
from .effects._tools.errors import (
    Blocked as Blocked,
    ToolError as ToolError,
    UserInterrupt as UserInterrupt,
)
from .kernel import (
    BudgetGrant as BudgetGrant,
    Constraint as Constraint,
    EntropyWatch as EntropyWatch,
    Image as Image,
    Limits as Limits,
    Message as Message,
    Policy as Policy,
    RateLimit as RateLimit,
    RepeatFuse as RepeatFuse,
    Rounds as Rounds,
    Rule as Rule,
    SignalPolicy as SignalPolicy,
    Termination as Termination,
    Usage as Usage,
)
