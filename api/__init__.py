"""Greenroom: an actor runtime for LLM agents."""

import logging
from typing import TYPE_CHECKING

from greenroom._lazy import lazy_exports

if TYPE_CHECKING:
    from greenroom._agent import Agent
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
    from greenroom.effects._models.chat import OpenAIChat
    from greenroom.effects._models.errors import ModelError
    from greenroom.effects._models.messages import Anthropic
    from greenroom.effects._models.prices import Prices
    from greenroom.effects._models.responses import OpenAIResponses
    from greenroom.effects._models.settings import ModelSettings
    from greenroom.effects._stores.errors import ApprovalClosed, StoreError
    from greenroom.effects._tools.context import Context
    from greenroom.effects._tools.contract import Tool, tool
    from greenroom.effects._tools.errors import Blocked, ToolError
    from greenroom.kernel import Image, Limits, Message, Termination, Usage

__all__ = [
    "Agent",
    "AgentChanged",
    "Anthropic",
    "ApprovalClosed",
    "ApprovalRequest",
    "Blocked",
    "Context",
    "Decision",
    "DoubtfulCall",
    "GreenroomError",
    "Hooks",
    "Image",
    "ImportRefused",
    "Limits",
    "Message",
    "ModelError",
    "ModelSettings",
    "OpenAIChat",
    "OpenAIResponses",
    "Outcome",
    "Prices",
    "Retry",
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
    "StoreError",
    "Termination",
    "Tool",
    "ToolError",
    "UnknownAgent",
    "Usage",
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
    "Context": "greenroom.effects._tools.context",
    "Decision": "greenroom.actors._approvals.requests",
    "DoubtfulCall": "greenroom.actors._runtime.doubts",
    "GreenroomError": "greenroom.effects._errors",
    "Hooks": "greenroom.effects._hooks",
    "Image": "greenroom.kernel",
    "ImportRefused": "greenroom.actors._past.errors",
    "Limits": "greenroom.kernel",
    "Message": "greenroom.kernel",
    "ModelError": "greenroom.effects._models.errors",
    "ModelSettings": "greenroom.effects._models.settings",
    "OpenAIChat": "greenroom.effects._models.chat",
    "OpenAIResponses": "greenroom.effects._models.responses",
    "Outcome": "greenroom.actors._runs.outcome",
    "Prices": "greenroom.effects._models.prices",
    "Retry": "greenroom.effects._hooks",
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
    "StoreError": "greenroom.effects._stores.errors",
    "Termination": "greenroom.kernel",
    "Tool": "greenroom.effects._tools.contract",
    "ToolError": "greenroom.effects._tools.errors",
    "UnknownAgent": "greenroom.actors._errors",
    "Usage": "greenroom.kernel",
    "open_runtime": "greenroom.actors._runtime.opening",
    "tool": "greenroom.effects._tools.contract",
}

logging.getLogger(__name__).addHandler(logging.NullHandler())

if not TYPE_CHECKING:
    __getattr__ = lazy_exports(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
