"""Calls a contract without an agent."""

import math
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import aclosing, asynccontextmanager
from typing import Any, Unpack

import trio
from attrs import evolve

from greenroom.effects._admission.direct import DirectSite
from greenroom.effects._admission.options import InvokeOptions, call_of, check_options
from greenroom.effects._admission.passage import Passage
from greenroom.effects._admission.pipeline import admit
from greenroom.effects._admission.results import CallResult
from greenroom.effects._bridge.entries import bridged, bridged_context, on_trio
from greenroom.effects._groups import ungrouped
from greenroom.effects._harness.backends import Backends
from greenroom.effects._harness.settings import Harness
from greenroom.effects._host import Host
from greenroom.effects._ledger.ledger import Ledger
from greenroom.effects._requests.request import EffectRequest
from greenroom.effects._tools.context import Context, unheard
from greenroom.effects._tools.contract import Tool, make_tool, to_tool
from greenroom.effects._tools.shapes.containers import Record


@bridged
async def invoke(
    tool: Callable[..., Any],
    arguments: Mapping[str, Any] | str = "{}",
    /,
    *,
    harness: Harness = Harness(),
    **options: Unpack[InvokeOptions],
) -> CallResult:
    """Take one call through the pipeline that an agent's calls take. Every failure is a result.

    `arguments` are a dict, or JSON text. The options are `capabilities`, `approved`, `level`,
    `idempotency`, `namespace`, `budget`, `ledger`, `dry_run`, `deadline`, `cancel_scope`, `deps`,
    `tenant`, `metadata` and `progress`. To keep a harness's connections open between calls, use
    `open_harness`.
    """
    if isinstance(harness, Harness) and not harness._executors:
        # Nothing to open, and so no checkpoint at which a cancel could lose the result.
        async with aclosing((host := Host()).loops):
            return await OpenHarness(harness, Backends(host)).invoke(tool, arguments, **options)
    async with open_harness(harness) as opened:
        return await opened.invoke(tool, arguments, **options)


class OpenHarness:
    """A harness with its connections. Get one from `open_harness`."""

    def __init__(self, harness: Harness, backends: Backends) -> None:
        self._harness = harness
        self._backends = backends
        self._run_id = backends.host.new_id("run")

    async def _end_run(self) -> None:
        """Have the backends close what they kept for these calls, such as a browser's page."""
        await self._backends.end_run(self._run_id)

    async def tools(self) -> list[Tool]:
        """The tools that its executors offer now. Raises `ToolError` if a server cannot say."""
        return await on_trio(self._backends.host.home, self._tools)

    async def _tools(self) -> list[Tool]:
        executors, ceiling = self._harness._executors, self._harness._rules.ceiling
        return [
            each
            for executor in executors
            for each in await executor.list_tools(self._backends, ceiling)
        ]

    async def perform(self, request: EffectRequest, *, approved: bool = False) -> CallResult:
        """Judge and perform a request, as if a tool had returned it."""
        if not isinstance(request, EffectRequest):
            raise TypeError(f"Give an effect request, such as ReadFile(path), not {request!r}.")

        async def perform() -> EffectRequest:
            return request

        asking = make_tool(perform, name="perform", description="", arguments=Record(dict, {}))
        return await self.invoke(
            asking, capabilities=[asking.capability], approved=approved or None
        )

    async def invoke(
        self,
        tool: Callable[..., Any],
        arguments: Mapping[str, Any] | str = "{}",
        /,
        **options: Unpack[InvokeOptions],
    ) -> CallResult:
        """As the function `invoke`."""
        return await on_trio(self._backends.host.home, self._invoke, tool, arguments, options)

    async def _invoke(
        self, tool: Callable[..., Any], arguments: Mapping[str, Any] | str, options: InvokeOptions
    ) -> CallResult:
        check_options(options)
        contract, host = to_tool(tool), self._backends.host
        call = call_of(arguments, options)
        given_ledger = options.get("ledger")
        site = DirectSite(
            tool=contract,
            rules=self._harness._rules,
            executors=self._harness._executors,
            backends=self._backends,
            keys=options.get("idempotency"),
            purse=options.get("budget"),
            ledger=given_ledger or Ledger(f"/{contract.name}", declared=[contract.capability]),
            context=Context(
                deps=options.get("deps"),
                tenant=call.tenant,
                metadata=options.get("metadata", {}),
                effect_id=call.token,
                run_id=self._run_id,
                deadline=call.deadline,
                host=host,
                report=options.get("progress", unheard),
                outlet=self._harness._rules.outlet,
            ),
        )
        passage = Passage(contract, call, site)
        try:
            result = await _admit_in_time(
                passage, options.get("cancel_scope") or trio.CancelScope()
            )
        except BaseException:
            await site.record_outcome(passage.interruption("cancelled", "was cancelled"))
            raise
        await site.record_outcome(result)
        return result if given_ledger else evolve(result, ledger=site.ledger.seal())


@bridged_context
@asynccontextmanager
async def open_harness(harness: Harness) -> AsyncIterator[OpenHarness]:
    """Use a harness without an agent. Nothing that its executors opened outlives the block."""
    if not isinstance(harness, Harness):
        raise TypeError(f"Give a Harness, as in Harness(executors=[...]), not {harness!r}.")
    backends = Backends(Host())
    opened = OpenHarness(harness, backends)
    lifetime = trio.CancelScope()

    async def host_backends(*, task_status: trio.TaskStatus[None]) -> None:
        with lifetime:
            await backends.pool.run(task_status=task_status)

    with ungrouped():
        async with aclosing(backends.host.loops), trio.open_nursery() as nursery:
            try:
                await nursery.start(host_backends, name="backends")
                # From here on they outlast a cancelled call, to hear that it was cancelled.
                lifetime.shield = True
                yield opened
            finally:
                await opened._end_run()
                lifetime.cancel()


async def _admit_in_time(passage: Passage, cancel_scope: trio.CancelScope) -> CallResult:
    deadline = math.inf if passage.call.deadline is None else passage.call.deadline
    result = None
    with cancel_scope, trio.move_on_after(max(0.0, deadline - passage.site.host.now())) as timer:
        result = await admit(passage)
    if result is not None:
        raised = result.error is not None and result.error.code == "execution_failed"
        if not raised or not (cancel_scope.cancel_called or timer.cancel_called):
            return result
        passage.findings.pop()  # The tool raised in answer to the interruption.
    if cancel_scope.cancel_called:
        return passage.interruption("cancelled", "was cancelled")
    return passage.interruption("deadline_exceeded", "met its deadline")
