"""An agent that can also run by itself. Defining one does not load the runtime."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, Unpack, overload

from greenroom.actors._agents.context_policy import ContextPolicy
from greenroom.actors._agents.definition import Definition, Handoffs, Instructions, Offers, Output
from greenroom.actors._agents.loop import Loop
from greenroom.actors._agents.models import Models
from greenroom.effects._harness.settings import Harness
from greenroom.effects._hooks import Hooks
from greenroom.effects._memory.option import Memory
from greenroom.effects._skills import Skill
from greenroom.kernel import Limits, Policy

if TYPE_CHECKING:
    from greenroom.actors._approvals.requests import ApprovalRequest, Approver, Decision
    from greenroom.actors._runs.outcome import Outcome
    from greenroom.actors._runtime.session import RunOptions

T = TypeVar("T")

_logger = logging.getLogger("greenroom.approvals")


async def _deny_unasked(request: ApprovalRequest) -> Decision:
    from greenroom.actors._approvals.requests import Decision

    reason = (
        f"{request.tool} needs approval and there is nobody to ask. The program must pass "
        "approve= to run(), or use open_runtime() and runtime.approvals."
    )
    _logger.warning("%s", reason)
    return Decision.deny(reason=reason)


class _Options(TypedDict, total=False):
    name: str
    instructions: Instructions
    tools: Offers
    limits: Limits
    hooks: Hooks | Iterable[Hooks]
    harness: Harness | None
    loop: Loop
    context: ContextPolicy
    policy: Policy | None
    skills: Iterable[Skill]
    memory: Memory | None
    handoffs: Handoffs


class Runnable(Definition[Output]):
    """A definition that can open a runtime for itself."""

    __slots__ = ()

    async def run(
        self, prompt: str, *, approve: Approver | None = None, **options: Unpack[RunOptions]
    ) -> Outcome[Output]:
        """Run once, in a runtime of its own. Without `approve`, a gated call is denied."""
        from greenroom.actors._runtime.opening import open_runtime

        async with open_runtime(approve=_deny_unasked if approve is None else approve) as runtime:
            return await runtime.session(self).run(prompt, **options)

    def run_sync(
        self, prompt: str, *, approve: Approver | None = None, **options: Unpack[RunOptions]
    ) -> Outcome[Output]:
        """`run`, for code that is not async. Ctrl-C cancels the run and is then raised.

        Your async code runs on trio, unless it is marked. In a notebook, `await agent.run(...)`
        is better, since this blocks the notebook's loop.
        """
        from greenroom.effects._bridge.blocking import run_blocking

        return run_blocking(partial(self.run, prompt, approve=approve, **options))


class Agent(Runnable[Output]):
    """A model with instructions, tools and limits. It is frozen, and holds no conversation.

    Args:
        model: A name such as `"openai:gpt-5-mini"`, or a model object. In a list, each later one
            is tried when those before it have failed.
        name: Names it in approval requests, in the store, and as a tool.
        instructions: The system prompt, or `fn(context)`, which writes it for each run.
        tools: Typed functions, other agents' `as_tool()`, and executors such as `Workspace`.
        limits: What each run may spend.
        output_type: What `Outcome.output` is. A reply that does not fit is sent back.
        hooks: Your code before and after model calls and tool calls.
        harness: The policy for effects, and what is redacted from results.
        loop: Its plan, criteria, milestones, rounds and fuses.
        context: How its prompts are kept within the model's window.
        policy: Which calls may run, for it and its sub-agents.
        skills: Instructions that it loads when it needs them.
        memory: What it remembers from one session to the next.
        handoffs: The agents that it may pass the conversation to.
    """

    __slots__ = ()

    if TYPE_CHECKING:

        @overload
        def __init__(self: Agent[str], model: Models, **options: Unpack[_Options]) -> None: ...
        @overload
        def __init__(
            self: Agent[T], model: Models, *, output_type: type[T], **options: Unpack[_Options]
        ) -> None: ...
        @overload
        def __init__(
            self: Agent[Any], model: Models, *, output_type: Any, **options: Unpack[_Options]
        ) -> None: ...
        def __init__(self, model: Models, **options: Any) -> None: ...
