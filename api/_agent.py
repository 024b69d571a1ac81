"""An agent that can also run by itself."""

import logging
from functools import partial
from typing import Unpack

import trio

from greenroom.actors._agents.definition import Definition
from greenroom.actors._approvals.requests import ApprovalRequest, Approver, Decision
from greenroom.actors._runs.outcome import Outcome
from greenroom.actors._runtime.opening import open_runtime
from greenroom.actors._runtime.session import RunOptions

_logger = logging.getLogger("greenroom.approvals")


async def _deny_unasked(request: ApprovalRequest) -> Decision:
    reason = (
        f"{request.tool} needs approval and there is nobody to ask. The program must pass "
        "approve= to run(), or use open_runtime() and runtime.approvals."
    )
    _logger.warning("%s", reason)
    return Decision.deny(reason=reason)


class Agent(Definition):
    """A model with instructions, tools and limits. It is frozen, and holds no conversation.

    Args:
        model: A name such as `"openai:gpt-5-mini"`, or a model object.
        name: Names it in approval requests, in the store, and as a tool.
        instructions: The system prompt.
        tools: Typed functions, sync or async, and other agents' `as_tool()`.
        limits: What each run may spend.
    """

    __slots__ = ()

    async def run(
        self, prompt: str, *, approve: Approver | None = None, **options: Unpack[RunOptions]
    ) -> Outcome:
        """Run once, in a runtime of its own. Without `approve`, a gated call is denied."""
        async with open_runtime(approve=_deny_unasked if approve is None else approve) as runtime:
            return await runtime.session(self).run(prompt, **options)

    def run_sync(
        self, prompt: str, *, approve: Approver | None = None, **options: Unpack[RunOptions]
    ) -> Outcome:
        """`run`, for code that is not async. Ctrl-C cancels the run and is then raised."""
        if trio.lowlevel.in_trio_run():
            raise RuntimeError("run_sync() would block trio's loop. Use `await agent.run(...)`.")
        run = partial(self.run, prompt, approve=approve, **options)
        return trio.run(run, restrict_keyboard_interrupt_to_checkpoints=True)
