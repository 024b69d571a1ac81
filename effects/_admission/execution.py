"""The execution stage: store the intent, run the tool's function, and act on what it asks for."""

import math
from functools import partial
from typing import Any, NoReturn

import trio
from attrs import evolve

from greenroom.effects._admission import checks, claims, requesting
from greenroom.effects._admission.passage import Passage, Stop
from greenroom.effects._admission.site import Intent
from greenroom.effects._bridge.errors import CutShort
from greenroom.effects._failures import contain
from greenroom.effects._idempotency.records import KeysFull, KeyTaken
from greenroom.effects._requests.request import EffectRequest
from greenroom.effects._tools.context import Context
from greenroom.effects._tools.errors import Blocked, InDoubt, ToolError, UserInterrupt, disclose
from greenroom.kernel import ResultKind


async def execution(passage: Passage) -> None:
    """Leave the tool's value, or the output of its effect, in `passage.value`."""
    tool, site = passage.tool, passage.site
    checks.check_time_left(passage)
    seconds_left = math.inf if tool.terms.seconds is None else tool.terms.seconds
    if passage.request is None:
        context = await site.context() if tool.wants_context else None
        if passage.call.dry_run:
            await _rehearse(passage)
        if (permit := site.permit(tool)) is None:
            seconds_left = await _start(passage, context, seconds_left)
        else:
            async with permit:
                seconds_left = await _start(passage, context, seconds_left)
    if passage.request is not None:
        await requesting.perform(passage, passage.request, seconds_left)
    passage.note("committed")


async def _rehearse(passage: Passage) -> NoReturn:
    """A user's function may act, so only the request of an executor's own tool can be judged."""
    text = f"Dry run: {passage.tool.name} passed its checks and was not run."
    if passage.site.only_plans():
        request = await passage.tool.function(**passage.arguments)
        text += await requesting.rehearse(passage, request)
    passage.note("dry-run")
    raise Stop(passage.result(text=passage.site.rules.outlet.text(text), dry_run=True))


async def _start(passage: Passage, context: Context[Any] | None, seconds: float) -> float:
    """Run the function, and give the seconds that are left."""
    await _record_intent(passage)
    tool, arguments = passage.tool, passage.arguments
    if context is not None:
        deadline = passage.site.host.now() + seconds
        if deadline < (context.deadline or math.inf):
            context = evolve(context, deadline=deadline)
        arguments = arguments | dict.fromkeys(tool.signature.context_names, context)
    function = partial(tool.function, **arguments)
    passage.started = passage.acting = True
    if seconds == math.inf:
        error = await _run(passage, function)
    else:
        with trio.move_on_after(seconds) as scope:
            error = await _run(passage, function)
        # A tool that returned in spite of the deadline has a result. One that raised in answer
        # to it was interrupted all the same.
        if scope.cancelled_caught or (error is not None and scope.cancel_called):
            how = f"timed out after {seconds:g} seconds"
            raise Stop(passage.interruption("deadline_exceeded", how))
        seconds = max(0.0, scope.deadline - trio.current_time())
    if error is not None:
        _fail(passage, error)
    return seconds


async def _record_intent(passage: Passage) -> None:
    intent = Intent(input_json=passage.call.arguments_json, claim=passage.claim)
    try:
        await passage.site.record_intent(passage.tool, intent)
    except KeyTaken as taken:
        claims.go_back_to_the_key(passage)
        claims.yield_to(passage, taken.holder)
    except KeysFull:
        claims.go_back_to_the_key(passage)
        passage.deny("idempotency_capacity", "the store of idempotency keys is full.")


async def _run(passage: Passage, function: partial[Any]) -> BaseException | None:
    try:
        passage.value = await passage.site.call(passage.tool, function)
    except BaseException as error:
        return contain(error)
    if isinstance(passage.value, EffectRequest):
        passage.request, passage.acting = passage.value, False
    return None


def _fail(passage: Passage, error: BaseException) -> NoReturn:
    text = disclose(error, passage.tool.name)
    passage.acting = not (isinstance(error, ToolError) and error.nothing_happened)
    if isinstance(error, Blocked):
        raise Stop(passage.failure("blocked", text, kind=ResultKind.DENIED))
    if isinstance(error, UserInterrupt):
        raise Stop(passage.failure("user_interrupt", text, kind=ResultKind.DENIED))
    kind = ResultKind.IN_DOUBT if isinstance(error, InDoubt | CutShort) else ResultKind.FAILED
    raise Stop(passage.failure("execution_failed", text, kind=kind))
