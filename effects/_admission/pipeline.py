"""The eight stages, in order. The first refusal ends the call."""

from collections.abc import Awaitable, Callable

from greenroom.effects._admission import checks, claims, guarding
from greenroom.effects._admission.execution import execution
from greenroom.effects._admission.output import output
from greenroom.effects._admission.passage import Passage, Stop
from greenroom.effects._admission.results import CallResult, Stage
from greenroom.effects._admission.site import Refused
from greenroom.effects._failures import contain
from greenroom.effects._tools.errors import disclose
from greenroom.kernel import ResultKind

# Each with the code that is given if user code or the site raises in it.
_STAGES: tuple[tuple[Stage, Callable[[Passage], Awaitable[None]], str], ...] = (
    (Stage.INPUT, checks.input, "input_invalid"),
    (Stage.CAPABILITY, checks.capability, "capability_denied"),
    (Stage.POLICY, checks.policy, "execution_policy_unsatisfied"),
    (Stage.APPROVAL, checks.approval, "approval_denied"),
    (Stage.IDEMPOTENCY, claims.idempotency, "idempotency_key_invalid"),
    (Stage.BUDGET, claims.budget, "budget_exceeded"),
    (Stage.EXECUTION, execution, "execution_failed"),
)


async def admit(passage: Passage) -> CallResult:
    """Take a call through every stage. A plain async tool costs no pass of the scheduler.

    Every failure is a result. Only cancellation, KeyboardInterrupt and GeneratorExit are raised.
    """
    try:
        result = await _up_to_the_output(passage)
    finally:
        if passage.reserved and not passage.started:
            claims.refund(passage)
    if result is None:
        passage.stage = Stage.OUTPUT
        result = output(passage)
    if passage.site.hooks and result.started and result.question is None:
        return await guarding.after_tool(passage, result)
    return result


async def _up_to_the_output(passage: Passage) -> CallResult | None:
    for passage.stage, stage, code in _STAGES:
        try:
            await stage(passage)
        except Stop as stop:
            return stop.result
        except Refused as refusal:
            return passage.failure(refusal.code, refusal.message)
        except BaseException as error:
            name = passage.tool.name
            cause = disclose(contain(error), f"The {passage.stage} stage of {name}")
            text = cause if passage.acting else f"{name} did not start. {cause}"
            is_refusal = passage.stage in (Stage.POLICY, Stage.APPROVAL)
            return passage.failure(
                code, text, kind=ResultKind.DENIED if is_refusal else ResultKind.FAILED
            )
    return None
