"""G3: no tool runs without its grant, its policies' consent, and approval of those arguments."""

import json
from collections.abc import Mapping
from typing import Any

from greenroom.actors._agents.offers import Handoff, SubAgent
from greenroom.effects._tools.contract import Tool
from greenroom.kernel import ChildTerms
from greenroom.simulation._checks import policies
from greenroom.simulation._checks.check import Broken, Check
from greenroom.simulation._checks.facts import CallFacts, RunFacts, second_opinion


class Permission(Check):
    """Judges by the agents as the scenario defined them, and by the stored decisions."""

    name = "G3"

    def tool_started(self, run: RunFacts, call: CallFacts, arguments: Mapping[str, Any]) -> None:
        name, tool = call.call.name, call.tool
        if run.parent and run.parent.request.session.tenant != run.request.session.tenant:
            raise Broken(f"{run} ran {name} as another tenant than its parent's.")
        if any(each.request.dry_run for each in run.lineage()):
            raise Broken(f"{run} ran {name} in a dry run.")
        _expect_offered(run, call)
        asks = _judge_by_policies(run, call, arguments)
        if tool is None:
            return
        if _is_gated(tool, arguments):
            _expect_approved(run, call, tool.terms.approval_level)
        elif asks:
            _expect_approved(run, call, 0)
        if call.approved_json is not None:
            _expect_as_approved(run, tool, call.approved_json, arguments)

    def delegated(self, run: RunFacts, call: CallFacts) -> None:
        if run.graph is not None:
            return  # The scenario wrote that graph, or granted its agents to the model that did.
        _expect_offered(run, call)
        arguments = json.loads(call.approved_json) if call.approved_json else call.call.arguments
        if _judge_by_policies(run, call, arguments):
            _expect_approved(run, call, 0)

    def effect_started(self, run: RunFacts, call: CallFacts) -> None:
        if call.asked_about_effect and call.approved_json is None:
            raise Broken(f"{run} performed the effect of {call.call.name} without approval.")


def _expect_offered(run: RunFacts, call: CallFacts) -> None:
    name = call.call.name
    if call.offer is None:
        raise Broken(f"{run} ran {name}, which its agent does not list.")
    if not call.mounted:
        raise Broken(f"{run} ran {name}, which was not mounted.")
    for each in run.lineage() if run.parent else ():
        if not _is_within(each.terms, run, call.offer):
            raise Broken(f"{run} ran {name}, against the terms on which {each} was started.")


def _is_within(terms: ChildTerms, run: RunFacts, offer: Tool | SubAgent | Handoff) -> bool:
    spec = offer.spec
    if spec.meta and not spec.part_of:
        return True
    if not any(policies.covers(pattern, spec.name) for pattern in terms.allowed_tools or ["*"]):
        return False
    if run.agent and any(offer in executor.tools for executor in run.agent._executors):
        return True  # Its executor knows its kind, and holds its effects to a ceiling.
    if not isinstance(offer, Tool):
        return "agent" in (terms.allowed_kinds or ["agent"])
    kind = spec.part_of.partition(":")[0] or "tool"
    may_write = terms.isolation != "read_only"
    return kind in (terms.allowed_kinds or [kind]) and bool(
        may_write or offer.terms.annotations.read_only
    )


def _judge_by_policies(run: RunFacts, call: CallFacts, arguments: Mapping[str, Any]) -> bool:
    """Raise if a policy that binds `run` forbids the call, and say whether one asks a person."""
    name, asks = call.call.name, False
    for each in run.lineage():
        if each.agent is None or (policy := each.agent.policy) is None:
            continue
        whose = f"the policy of {each.agent.name}"
        if (action := policies.action_of(policy, name)) == "deny":
            raise Broken(f"{run} ran {name}, which {whose} denies.")
        asks |= action == "ask_user"
        for constraint in policy.constraints:
            if policies.breaks(constraint, name, arguments):
                raise Broken(f"{run} ran {name} with a {constraint.path} that {whose} forbids.")
        for limit in policy.rate_limits if call.tool and call.is_unasked_start else ():
            if policies.is_over(limit, run.session.starts, name, call.made_ms):
                raise Broken(f"{run} ran {name} more often than {whose} allows.")
    return asks


def _expect_approved(run: RunFacts, call: CallFacts, level: int) -> None:
    name = call.call.name
    if call.approved_json is None:
        if run.session.grants.get(name, -1) < level:
            raise Broken(f"{run} ran {name} without approval.")
    elif call.approved_level < level:
        raise Broken(f"{run} ran {name} on an approval below level {level}.")


def _expect_as_approved(
    run: RunFacts, tool: Tool, approved_json: str, arguments: Mapping[str, Any]
) -> None:
    for parameter, approved in json.loads(approved_json).items():
        given = arguments.get(parameter)
        # Anything else was converted to the tool's own types, which need not compare.
        plain = type(given) is type(approved) and isinstance(given, str | int | float)
        if not plain or given == approved:
            continue
        # A validator of the tool's own may have changed it.
        if given != tool.parse(approved_json).get(parameter):
            raise Broken(
                f"{run} ran {tool.name} with {parameter}={given!r}, but {approved!r} was approved."
            )


def _is_gated(tool: Tool, arguments: Mapping[str, Any]) -> bool:
    approval = tool.terms.approval
    if callable(approval):
        return bool(second_opinion(approval, tool, arguments))
    return approval == "required"
