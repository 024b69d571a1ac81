"""G6: a tree spends no more than its root was given, and all use rolls up."""

from collections.abc import Mapping
from typing import Any

from greenroom.actors._agents.offers import SubAgent
from greenroom.effects._models.model import ModelRequest
from greenroom.kernel import Observation, RoundPaced
from greenroom.kernel._values.amounts import NOTHING, Amounts
from greenroom.kernel._values.budgets import lowest
from greenroom.simulation._checks.check import Broken, Check
from greenroom.simulation._checks.facts import CallFacts, RunFacts


class Budgets(Check):
    """Counts what models and tools saw. A model call that a crash lost is allowed once more."""

    name = "G6"

    def model_asked(self, run: RunFacts, request: ModelRequest) -> None:
        if request.effect_id in run.asked:
            return
        turns = run.request.limits.turns
        if run.has_had_last_word:
            raise Broken(f"{run} went on past its {turns} turns and its closing call.")
        if request.purpose == "turn" and request.tools and run.is_out_of_turns:
            raise Broken(f"{run} offered its model tools after its {turns} turns.")
        for levels, payer in enumerate(run.lineage()):
            limits = payer.request.limits
            if limits.depth is not None and levels > limits.depth:
                raise Broken(f"{run} is more than {limits.depth} levels below {payer}.")
            allowed = limits.model_calls
            if allowed is not None and _model_calls(payer) - _crashes(payer) >= allowed:
                raise Broken(f"{run} made a model call beyond the {allowed} of {payer}.")
            may_be_closing = payer is run and request.closing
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
            if limits is not None and (axis := (_spend(payer) + _cost(call)).axis_over(limits)):
                raise Broken(f"{run} spent more {axis} than {payer} was given.")

    def delegated(self, run: RunFacts, call: CallFacts) -> None:
        if not isinstance(call.offer, SubAgent):
            return
        at_once = run.request.limits.concurrent_sub_agents
        if run.graph is not None:
            at_once = lowest(at_once, run.graph.concurrency)
        if at_once is not None and sum(child.result is None for child in run.children) >= at_once:
            raise Broken(f"{run} had more than its {at_once} sub-agents at once.")
        for payer in run.lineage():
            allowed = payer.request.limits.sub_agents
            if allowed is not None and _sub_agents(payer) >= allowed:
                raise Broken(f"{run} started a sub-agent beyond the {allowed} of {payer}.")

    def observed(self, run: RunFacts, observation: Observation) -> None:
        if isinstance(observation, RoundPaced) and run.agent and run.agent.loop.rounds:
            grant = run.request.grant
            most = lowest(run.agent.loop.rounds.most, grant.rounds if grant else None)
            if most is not None and observation.round >= most and observation.pace.next != "stop":
                raise Broken(f"{run} went on after its {most} rounds.")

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
        if usage.sub_agents != _sub_agents(run):
            raise Broken(f"{run} reports {usage.sub_agents} sub-agents, not {_sub_agents(run)}.")
        spent = _spend(run)
        if spent.axis_over(usage.spend) or (not lost and usage.spend != spent):
            raise Broken(f"{run} reports a spend of {usage.spend}, but its tree spent {spent}.")


def _model_calls(run: RunFacts) -> int:
    return sum(len(each.asked) for each in run.tree())


def _tool_calls(run: RunFacts) -> int:
    return sum(bool(call.starts) for each in run.tree() for call in each.calls.values())


def _sub_agents(run: RunFacts) -> int:
    return sum(len(each.children) for each in run.tree())


def _cost(call: CallFacts) -> Amounts:
    return call.tool.terms.cost if call.tool else NOTHING


def _spend(run: RunFacts) -> Amounts:
    started = (call for each in run.tree() for call in each.calls.values() if call.starts)
    return sum(map(_cost, started), NOTHING)


def _tokens(run: RunFacts) -> int:
    return sum(each.tokens for each in run.tree())


def _crashes(run: RunFacts) -> int:
    return sum(each.crashes for each in run.tree())
