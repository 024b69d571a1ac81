"""G6: a tree spends no more than its root was given, and all use rolls up."""

from collections.abc import Mapping
from typing import Any

from greenroom.effects._models.model import ModelRequest
from greenroom.kernel._values.amounts import NOTHING, Amounts
from greenroom.simulation._checks.check import Broken, Check
from greenroom.simulation._checks.facts import CallFacts, RunFacts

_OVERFLOW_RETRIES = 2


class Budgets(Check):
    """Counts what models and tools saw. A model call that a crash lost is allowed once more."""

    name = "G6"

    def model_asked(self, run: RunFacts, request: ModelRequest) -> None:
        if request.effect_id in run.asked:
            return
        turns = run.request.limits.turns
        if (
            turns is not None
            and len(run.asked) > turns + run.rejections + _OVERFLOW_RETRIES * run.met_failure
        ):
            raise Broken(f"{run} went on past its {turns} turns and its closing call.")
        for levels, payer in enumerate(run.lineage()):
            limits = payer.request.limits
            if limits.depth is not None and levels > limits.depth:
                raise Broken(f"{run} is more than {limits.depth} levels below {payer}.")
            allowed = limits.model_calls
            if allowed is not None and _model_calls(payer) - _crashes(payer) >= allowed:
                raise Broken(f"{run} made a model call beyond the {allowed} of {payer}.")
            may_be_closing = payer is run and not request.tools
            if limits.tokens is None or may_be_closing or _crashes(payer):
                continue
            if _tokens(payer) >= limits.tokens:
                raise Broken(f"{run} made a model call after {payer} had spent its tokens.")

    def tool_started(self, run: RunFacts, call: CallFacts, arguments: Mapping[str, Any]) -> None:
        # A repeat after a crash was paid for the first time.
        for payer in () if call.starts else run.lineage():
            allowed = payer.request.limits.tool_calls
            if allowed is not None and _tool_calls(payer) >= allowed:
                raise Broken(f"{run} made a tool call beyond the {allowed} of {payer}.")
            limits = payer.request.limits.spend
            if limits is not None and (
                axis := (_spend(payer) + _cost(run, call)).axis_over(limits)
            ):
                raise Broken(f"{run} spent more {axis} than {payer} was given.")

    def ending_stored(self, run: RunFacts) -> None:
        assert run.result is not None
        usage, lost = run.result.usage, _crashes(run)
        stored = (usage.model_calls, usage.tool_calls, usage.tokens)
        seen = (_model_calls(run), _tool_calls(run), _tokens(run))
        if lost:
            agrees = seen[0] - lost <= stored[0] <= seen[0] and stored[1] >= seen[1]
        else:
            agrees = stored == seen
        if not agrees:
            raise Broken(
                f"{run} reports {stored} as its model calls, tool calls and tokens, "
                f"but its tree used {seen}."
            )
        spent = _spend(run)
        if spent.axis_over(usage.spend) or (not lost and usage.spend != spent):
            raise Broken(f"{run} reports a spend of {usage.spend}, but its tree spent {spent}.")


def _model_calls(run: RunFacts) -> int:
    return sum(len(each.asked) for each in run.tree())


def _tool_calls(run: RunFacts) -> int:
    return sum(bool(call.starts) for each in run.tree() for call in each.calls.values())


def _cost(run: RunFacts, call: CallFacts) -> Amounts:
    tool = run.tool_named(call.call.name)
    return tool.terms.cost if tool else NOTHING


def _spend(run: RunFacts) -> Amounts:
    started = ((each, call) for each in run.tree() for call in each.calls.values() if call.starts)
    return sum((_cost(each, call) for each, call in started), NOTHING)


def _tokens(run: RunFacts) -> int:
    return sum(each.tokens for each in run.tree())


def _crashes(run: RunFacts) -> int:
    return sum(each.crashes for each in run.tree())
