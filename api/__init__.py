"""Greenroom: an actor runtime for LLM agents."""

from typing import TYPE_CHECKING

from greenroom import _logs
from greenroom._lazy import lazy_exports

if TYPE_CHECKING:
    from greenroom._agent import Agent
    from greenroom.actors._agents.context_policy import ContextPolicy
    from greenroom.actors._agents.loop import Loop, Milestone
    from greenroom.actors._agents.offers import Handoff
    from greenroom.actors._approvals.requests import ApprovalRequest, Decision
    from greenroom.actors._errors import (
        AgentChanged,
        RunError,
        RunNotCompleted,
        RunNotFound,
        RuntimeClosed,
        SessionBusy,
        UnknownAgent,
    )
    from greenroom.actors._past.errors import ImportRefused, SessionExists, SessionNotFound
    from greenroom.actors._past.listing import SessionInfo
    from greenroom.actors._runs.outcome import Outcome
    from greenroom.actors._runtime.doubts import DoubtfulCall
    from greenroom.actors._runtime.opening import open_runtime
    from greenroom.actors._runtime.run import Run
    from greenroom.actors._runtime.runtime import Runtime
    from greenroom.actors._runtime.session import Session
    from greenroom.effects._errors import GreenroomError
    from greenroom.effects._hooks import Hooks, Retry
    from greenroom.effects._memory.option import Memory
    from greenroom.effects._models.chat import OpenAIChat
    from greenroom.effects._models.errors import ModelError
    from greenroom.effects._models.messages import Anthropic
    from greenroom.effects._models.prices import Prices
    from greenroom.effects._models.responses import OpenAIResponses
    from greenroom.effects._models.settings import ModelSettings
    from greenroom.effects._policies import load_policy
    from greenroom.effects._skills import Skill, load_skills
    from greenroom.effects._stores.errors import ApprovalClosed, InboxFull, StoreError
    from greenroom.effects._tools.context import Context
    from greenroom.effects._tools.contract import Tool, tool
    from greenroom.effects._tools.errors import Blocked, ToolError, UserInterrupt
    from greenroom.kernel import (
        BudgetGrant,
        Constraint,
        EntropyWatch,
        Image,
        Limits,
        Message,
        Policy,
        RateLimit,
        RepeatFuse,
        Rounds,
        Rule,
        SignalPolicy,
        Termination,
        Usage,
    )

__all__ = [
    "Agent",
    "AgentChanged",
    "Anthropic",
    "ApprovalClosed",
    "ApprovalRequest",
    "Blocked",
    "BudgetGrant",
    "Constraint",
    "Context",
    "ContextPolicy",
    "Decision",
    "DoubtfulCall",
    "EntropyWatch",
    "GreenroomError",
    "Handoff",
    "Hooks",
    "Image",
    "ImportRefused",
    "InboxFull",
    "Limits",
    "Loop",
    "Memory",
    "Message",
    "Milestone",
    "ModelError",
    "ModelSettings",
    "OpenAIChat",
    "OpenAIResponses",
    "Outcome",
    "Policy",
    "Prices",
    "RateLimit",
    "RepeatFuse",
    "Retry",
    "Rounds",
    "Rule",
    "Run",
    "RunError",
    "RunNotCompleted",
    "RunNotFound",
    "Runtime",
    "RuntimeClosed",
    "Session",
    "SessionBusy",
    "SessionExists",
    "SessionInfo",
    "SessionNotFound",
    "SignalPolicy",
    "Skill",
    "StoreError",
    "Termination",
    "Tool",
    "ToolError",
    "UnknownAgent",
    "Usage",
    "UserInterrupt",
    "load_policy",
    "load_skills",
    "open_runtime",
    "tool",
]

# Loaded on first use, so that importing the kernel does not load trio.
_HOMES = {
    "Agent": "greenroom._agent",
    "AgentChanged": "greenroom.actors._errors",
    "Anthropic": "greenroom.effects._models.messages",
    "ApprovalClosed": "greenroom.effects._stores.errors",
    "ApprovalRequest": "greenroom.actors._approvals.requests",
    "Blocked": "greenroom.effects._tools.errors",
    "BudgetGrant": "greenroom.kernel",
    "Constraint": "greenroom.kernel",
    "Context": "greenroom.effects._tools.context",
    "ContextPolicy": "greenroom.actors._agents.context_policy",
    "Decision": "greenroom.actors._approvals.requests",
    "DoubtfulCall": "greenroom.actors._runtime.doubts",
    "EntropyWatch": "greenroom.kernel",
    "GreenroomError": "greenroom.effects._errors",
    "Handoff": "greenroom.actors._agents.offers",
    "Hooks": "greenroom.effects._hooks",
    "Image": "greenroom.kernel",
    "ImportRefused": "greenroom.actors._past.errors",
    "InboxFull": "greenroom.effects._stores.errors",
    "Limits": "greenroom.kernel",
    "Loop": "greenroom.actors._agents.loop",
    "Memory": "greenroom.effects._memory.option",
    "Message": "greenroom.kernel",
    "Milestone": "greenroom.actors._agents.loop",
    "ModelError": "greenroom.effects._models.errors",
    "ModelSettings": "greenroom.effects._models.settings",
    "OpenAIChat": "greenroom.effects._models.chat",
    "OpenAIResponses": "greenroom.effects._models.responses",
    "Outcome": "greenroom.actors._runs.outcome",
    "Policy": "greenroom.kernel",
    "Prices": "greenroom.effects._models.prices",
    "RateLimit": "greenroom.kernel",
    "RepeatFuse": "greenroom.kernel",
    "Retry": "greenroom.effects._hooks",
    "Rounds": "greenroom.kernel",
    "Rule": "greenroom.kernel",
    "Run": "greenroom.actors._runtime.run",
    "RunError": "greenroom.actors._errors",
    "RunNotCompleted": "greenroom.actors._errors",
    "RunNotFound": "greenroom.actors._errors",
    "Runtime": "greenroom.actors._runtime.runtime",
    "RuntimeClosed": "greenroom.actors._errors",
    "Session": "greenroom.actors._runtime.session",
    "SessionBusy": "greenroom.actors._errors",
    "SessionExists": "greenroom.actors._past.errors",
    "SessionInfo": "greenroom.actors._past.listing",
    "SessionNotFound": "greenroom.actors._past.errors",
    "SignalPolicy": "greenroom.kernel",
    "Skill": "greenroom.effects._skills",
    "StoreError": "greenroom.effects._stores.errors",
    "Termination": "greenroom.kernel",
    "Tool": "greenroom.effects._tools.contract",
    "ToolError": "greenroom.effects._tools.errors",
    "UnknownAgent": "greenroom.actors._errors",
    "Usage": "greenroom.kernel",
    "UserInterrupt": "greenroom.effects._tools.errors",
    "load_policy": "greenroom.effects._policies",
    "load_skills": "greenroom.effects._skills",
    "open_runtime": "greenroom.actors._runtime.opening",
    "tool": "greenroom.effects._tools.contract",
}

_logs.set_up()

if not TYPE_CHECKING:
    __getattr__ = lazy_exports(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
