"""The pipeline that every tool call goes through.

The stages are input, capability, approval, execution and output. The first refusal ends the
call. A check that needs only the validated call belongs in `admit`; one that claims something,
and so must be undone if the tool never starts, belongs with the intent in `_execute`.
"""

from contextlib import AbstractAsyncContextManager
from enum import StrEnum
from functools import partial
from typing import Any, Protocol, TypeAlias

import trio
from attrs import evolve, frozen

from greenroom.effects._errors import GreenroomError
from greenroom.effects._failures import contain
from greenroom.effects._host import Host
from greenroom.effects._outputs.outlet import PLAIN
from greenroom.effects._tools.context import Context
from greenroom.effects._tools.contract import Tool
from greenroom.effects._tools.errors import disclose
from greenroom.effects._tools.faults import InvalidArguments, Mismatch
from greenroom.effects._tools.reading import canonical_json
from greenroom.effects._tools.writing import write_json
from greenroom.kernel import ResultKind


class Stage(StrEnum):
    """The stages, in order."""

    INPUT = "input"
    CAPABILITY = "capability"
    APPROVAL = "approval"
    EXECUTION = "execution"
    OUTPUT = "output"


@frozen(kw_only=True)
class Call:
    """A request to run a tool, with the capabilities granted to whoever makes it."""

    arguments_json: str
    capabilities: frozenset[str]
    approved: bool = False


@frozen
class Finished:
    """A call's end: `text` for the model, the `stage` reached, and a `code` unless it succeeded."""

    text: str
    kind: ResultKind
    started: bool
    code: str | None
    stage: Stage


@frozen
class NeedsApproval:
    """The call is valid and waits for a person. Show these arguments, and then run these."""

    arguments_json: str


Admitted: TypeAlias = Finished | NeedsApproval


class Refused(GreenroomError):
    """Raised by `Site.record_intent` to keep a tool from starting. The model reads `message`."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class Site(Protocol):
    """What one call needs from the place where it runs."""

    @property
    def host(self) -> Host:
        """Tells the time."""

    def permit(self, tool: Tool) -> AbstractAsyncContextManager[object] | None:
        """What to hold around the intent and the execution, if anything."""

    async def context(self, tool: Tool) -> Context[Any]:
        """The context, for a tool that wants one. If this raises, the tool does not start."""

    async def record_intent(self, tool: Tool) -> None:
        """Note that the function is about to start, or raise Refused."""

    async def call(self, tool: Tool, function: partial[Any]) -> Any:
        """Run the tool's function, which has its arguments bound."""


async def admit(tool: Tool, call: Call, site: Site) -> Admitted:
    """Take a call through every stage. It adds no checkpoint of its own.

    Every failure is a result. Only cancellation, KeyboardInterrupt and GeneratorExit are raised.
    """
    try:
        arguments = tool.parse(call.arguments_json)
    except InvalidArguments as error:
        text = f"The arguments are invalid, so {tool.name} did not run.\n{error}"
        return _stopped(text, "input_invalid", Stage.INPUT)

    if tool.capability not in call.capabilities:
        text = f"{tool.name} did not run: it needs the capability {tool.capability}."
        return _stopped(text, "capability_denied", Stage.CAPABILITY, kind=ResultKind.DENIED)

    if tool.approval == "required" and not call.approved:
        return NeedsApproval(canonical_json(call.arguments_json))

    finished = None
    try:
        context = await site.context(tool) if tool.wants_context else None
        if (permit := site.permit(tool)) is None:
            return await _execute(tool, arguments, context, site)
        async with permit:
            finished = await _execute(tool, arguments, context, site)
    except BaseException as error:
        # The site failed. If that was after the tool ran, the tool's result stands.
        refusal = _not_started(tool, contain(error))
        return finished or refusal
    return finished


async def _execute(
    tool: Tool, arguments: dict[str, Any], context: Context[Any] | None, site: Site
) -> Finished:
    await site.record_intent(tool)
    if context is not None:
        context = _with_deadline(context, tool.timeout, site.host)
        arguments |= dict.fromkeys(tool.signature.context_names, context)
    function = partial(tool.function, **arguments)
    if tool.timeout is None:
        return await _run(tool, function, site)

    with trio.move_on_after(tool.timeout) as scope:
        finished = await _run(tool, function, site)
        # A tool that returned in spite of the deadline has a result. One that raised in answer
        # to it was interrupted all the same.
        if finished.stage is Stage.OUTPUT or not scope.cancel_called:
            return finished
    text = (
        f"{tool.name} timed out after {tool.timeout:g} seconds. "
        "It had started, and may have taken effect."
    )
    return _stopped(
        text, "deadline_exceeded", Stage.EXECUTION, kind=ResultKind.IN_DOUBT, started=True
    )


async def _run(tool: Tool, function: partial[Any], site: Site) -> Finished:
    try:
        value = await site.call(tool, function)
    except BaseException as error:
        text = disclose(contain(error), tool.name)
        return _stopped(text, "execution_failed", Stage.EXECUTION, started=True)
    return _output(tool, value)


def _output(tool: Tool, value: object) -> Finished:
    try:
        # Written first, since writing has the bounds that catch a value that contains itself.
        text = PLAIN.text(value if isinstance(value, str) else write_json(value))
        tool.signature.result.check(value)
    except Mismatch as error:
        problem = str(error)
    except BaseException as error:
        problem = disclose(contain(error), f"Encoding the result of {tool.name}")
    else:
        return Finished(text, ResultKind.OK, True, None, Stage.OUTPUT)
    text = f"{tool.name} did run, but what it returned is invalid.\n{problem}"
    return _stopped(text, "output_invalid", Stage.OUTPUT, started=True)


def _with_deadline(context: Context[Any], timeout: float | None, host: Host) -> Context[Any]:
    if timeout is None:
        return context
    deadline = host.now() + timeout
    if context.deadline is not None and context.deadline <= deadline:
        return context
    return evolve(context, deadline=deadline)


def _not_started(tool: Tool, error: BaseException) -> Finished:
    if isinstance(error, Refused):
        return _stopped(error.message, error.code, Stage.EXECUTION)
    text = f"{tool.name} did not start. {disclose(error, f'Preparing {tool.name}')}"
    return _stopped(text, "execution_failed", Stage.EXECUTION)


def _stopped(
    text: str,
    code: str,
    stage: Stage,
    *,
    kind: ResultKind = ResultKind.FAILED,
    started: bool = False,
) -> Finished:
    return Finished(PLAIN.text(text), kind, started, code, stage)
