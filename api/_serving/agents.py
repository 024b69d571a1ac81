"""An agent as a contract: each call is one run, in a session of its own."""

import logging
from contextlib import suppress
from typing import Annotated, Any, Self

import msgspec
import trio
from attrs import frozen

from greenroom.actors._agents.definition import Definition
from greenroom.actors._agents.offers import SubAgent
from greenroom.actors._runs import events
from greenroom.actors._runs.outcome import Outcome
from greenroom.actors._runtime.core import Core
from greenroom.actors._runtime.run import Run
from greenroom.actors._runtime.runtime import Runtime
from greenroom.actors._runtime.status import wait_asking
from greenroom.effects._stores.errors import ApprovalClosed
from greenroom.effects._stores.records import OpenApproval
from greenroom.effects._tools.context import Context
from greenroom.effects._tools.contract import Tool, tool
from greenroom.effects._tools.errors import ToolError
from greenroom.kernel import Termination
from greenroom.kernel._values.children import PLAIN_TERMS

_logger = logging.getLogger("greenroom.tools")

# The call's deadline cancels the run. The run's own is for a restart, after which it has no caller.
_BACKSTOP_SECONDS = 1

_Task = Annotated[str, msgspec.Meta(description="What to do, with all that is needed to do it.")]


@frozen
class ServedAgent:
    """Runs an agent for a remote caller, who cannot answer its requests for approval."""

    offer: SubAgent
    approval_wait: float

    @classmethod
    def of(cls, given: Definition | SubAgent, approval_wait: float) -> Self:
        """Raises ValueError for terms that only a parent could hold the agent to."""
        offer = given if isinstance(given, SubAgent) else given.as_tool()
        if offer.spec.child != PLAIN_TERMS:
            raise ValueError(
                f"A served agent has no parent, so give {offer.name}'s as_tool() only a name and "
                "a description. Restrict the agent itself, with its tools, policy or harness."
            )
        return cls(offer, approval_wait)

    def tool(self, timeout: float) -> Tool:
        """The contract. Its deps are the caller's view of the runtime."""
        name, description = self.offer.name, self.offer.spec.description
        return tool(self.ask, name=name, description=description, timeout=timeout, runs_on="trio")

    async def ask(self, task: _Task, context: Context[Runtime]) -> Any:
        """Run the agent to its end. Cancelling this cancels the run."""
        runtime = context.deps
        session = runtime.session(self.offer.agent)
        timeout = context.time_left() + _BACKSTOP_SECONDS
        async with session.stream(task, metadata=context.metadata, timeout=timeout) as stream:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._deny_unanswered, runtime, stream.run)
                async for event in stream:
                    if text := _progress_in(event):
                        context.progress(text)
                nursery.cancel_scope.cancel()
            return self._answer(await stream.run.wait())

    def _answer(self, outcome: Outcome) -> Any:
        if outcome.termination is Termination.COMPLETED:
            return outcome.output
        if outcome.error is not None:
            # What a provider said is for the host to read.
            _logger.error("Run %s failed", outcome.run_id, exc_info=outcome.error)
        raise ToolError(f"The run of {self.offer.name} did not complete: {outcome.termination}.")

    async def _deny_unanswered(self, runtime: Runtime, run: Run) -> None:
        """Watch the store, since a run's events leave out what its sub-agents ask."""
        if runtime._link.core.options.approve is not None:
            return
        seen: set[str] = set()
        async with trio.open_nursery() as nursery:
            while ids := (await run._link.call(wait_asking, run._request, seen)).approval_ids:
                for id in ids:
                    if id not in seen:
                        nursery.start_soon(self._deny_in_time, runtime, id)
                seen.update(ids)

    async def _deny_in_time(self, runtime: Runtime, id: str) -> None:
        await trio.sleep(self.approval_wait)
        if (approval := await runtime._link.call(_approval, id)) is None:
            return
        reason = f"{approval.request.call.name} needs a person's approval, and nobody gave it."
        with suppress(ApprovalClosed):
            await runtime.approvals.deny(id, reason=reason)
            _logger.warning("%s To have it answered, set approval_wait= or approve=.", reason)


async def _approval(core: Core, id: str) -> OpenApproval | None:
    return await core.services.store.approval(id)


def _progress_in(event: events.Event) -> str | None:
    match event:
        case events.ToolStarted() | events.ChildRequested():
            return f"Calling {event.tool}"
        case events.ToolProgress():
            return event.message
        case events.ApprovalRequested():
            return f"Asking for approval of {event.tool}"
    return None
