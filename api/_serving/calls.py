"""One call from a remote caller, as the runtime's loop makes it."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

import trio
from attrs import evolve, frozen

from greenroom._http.identity import Identity
from greenroom._logs import current_run
from greenroom._serving.grants import Grant
from greenroom._serving.toolbox import Toolbox
from greenroom.actors._runtime.core import Core
from greenroom.actors._runtime.runtime import Runtime
from greenroom.effects._admission.direct import DeferredDeps
from greenroom.effects._admission.invoking import OpenHarness
from greenroom.effects._admission.options import InvokeOptions
from greenroom.effects._admission.results import CallError, CallResult, Stage
from greenroom.effects._failures import contain
from greenroom.effects._outputs.outlet import Outlet
from greenroom.effects._tools.contract import Tool
from greenroom.effects._tools.faults import InvalidArguments
from greenroom.kernel import ToolCall

_logger = logging.getLogger("greenroom.tools")

_NOTHING = Grant(capabilities=())


@frozen(kw_only=True)
class ServedCall:
    """All that a caller has a say in, none of which gives it any right.

    `deadline` is in seconds since the epoch.
    """

    tool: Tool
    arguments_json: str
    dry_run: bool = False
    deadline: float | None = None
    progress: Callable[[str], None] | None = None


def refusal(code: str, stage: Stage, message: str) -> CallResult:
    """The result of a call that never reached the pipeline, and so has no evidence."""
    return CallResult(text=message, error=CallError(code, stage))


async def perform(
    core: Core, toolbox: Toolbox, runtime: Runtime, caller: Identity, call: ServedCall
) -> CallResult:
    """Ask the host for a grant, and take the call through admission. `runtime` is the caller's."""
    admit = partial(_admit, core, toolbox, runtime, caller, call)
    outlet, tracer, spec = toolbox.harness._rules.outlet, core.options.tracer, call.tool.spec
    outer = current_run.set(_Logged(outlet))
    try:
        if tracer is None:
            return await admit()
        traced = ToolCall(name=spec.name, arguments_json=call.arguments_json, secret=spec.secret)
        return await tracer.serve_call(admit, traced, caller.tenant, outlet.redact)
    finally:
        current_run.reset(outer)


@frozen
class _Logged:
    """Keeps the toolbox's secrets out of what is logged during a call, which is in no run."""

    outlet: Outlet
    ids = (None, None)

    def redact(self, text: str) -> str:
        return self.outlet.redact(text)


async def _admit(
    core: Core, toolbox: Toolbox, runtime: Runtime, caller: Identity, call: ServedCall
) -> CallResult:
    host, tool = core.services.host, call.tool
    deadline = host.now() + max(toolbox.timeout, tool.terms.seconds or 0)
    if call.deadline is not None:
        deadline = min(deadline, call.deadline)

    grant = _NOTHING
    with trio.move_on_after(max(0.0, deadline - host.now())) as waiting:
        grant = await _grant_for(core, toolbox, caller, call)
    if waiting.cancelled_caught:
        deadline = 0  # So that the pipeline blames the time, whatever the clocks' rounding.

    if tool.blocking:
        # A cancelled call abandons its thread, so callers who hang up could take them all.
        threads, owner = core.services.tools.threads, ("served", caller.tenant, tool.name)
        if not threads.has_room_for(owner):
            message = f"{tool.name} was not started: too many earlier calls are still running."
            return refusal("overloaded", Stage.EXECUTION, message)
        tool = evolve(tool, function=threads.counting(partial(tool.function), owner))

    metadata = {} if caller.name is None else {"caller": caller.name}
    options = grant._options([tool.capability]) | InvokeOptions(
        idempotency=runtime.idempotency,
        deps=runtime if tool.name in toolbox._agent_tools else _deps(core, tool, caller, metadata),
        metadata=metadata,
        dry_run=call.dry_run,
        deadline=deadline,
    )
    if call.progress is not None:
        options["progress"] = call.progress
    harness = OpenHarness(toolbox.harness, core.services.tools.backends)
    try:
        return await harness.invoke(tool, call.arguments_json, **options)
    finally:
        await harness._end_run()


async def _grant_for(core: Core, toolbox: Toolbox, caller: Identity, call: ServedCall) -> Grant:
    if isinstance(toolbox.grant, Grant):
        return toolbox.grant
    try:
        arguments = {**call.tool.signature.defaults, **call.tool.parse(call.arguments_json)}
    except InvalidArguments:
        return _NOTHING  # The pipeline says what is wrong with them.
    except Exception:
        _logger.exception("The arguments of %s could not be read", call.tool.name)
        return _NOTHING
    try:
        grant = await core.services.host.call_either(toolbox.grant, caller, call.tool, arguments)
        if not isinstance(grant, Grant):
            raise TypeError(f"grant= must return a Grant, not a {type(grant).__name__}.")
    except BaseException as error:
        _logger.error("grant= failed, so nothing is granted", exc_info=contain(error))
        return _NOTHING
    return grant


def _deps(core: Core, tool: Tool, caller: Identity, metadata: dict[str, Any]) -> object:
    if core.options.deps is not None:
        return DeferredDeps(partial(core.options.deps, caller.tenant, metadata))
    return DeferredDeps(_missing_deps) if tool.needs_deps else None


async def _missing_deps() -> None:
    raise RuntimeError("A served tool needs deps. Give the runtime deps=fn(tenant, metadata).")
