"""G3: no tool runs without its grant, and its approval for exactly those arguments."""

import json
from collections.abc import Mapping
from typing import Any

from greenroom.effects._tools.contract import Tool
from greenroom.simulation._checks.check import Broken, Check
from greenroom.simulation._checks.facts import CallFacts, RunFacts, second_opinion


class Permission(Check):
    """Judges by the agents as the scenario defined them, and by the stored decisions."""

    name = "G3"

    def tool_started(self, run: RunFacts, call: CallFacts, arguments: Mapping[str, Any]) -> None:
        name = call.call.name
        if run.parent and run.parent.request.session.tenant != run.request.session.tenant:
            raise Broken(f"{run} ran {name} as another tenant than its parent's.")
        offer = next((t for t in run.agent.tools if t.name == name), None) if run.agent else None
        if offer is None:
            raise Broken(f"{run} ran {name}, which its agent does not list.")
        if any(each.request.dry_run for each in run.lineage()):
            raise Broken(f"{run} ran {name} in a dry run.")
        if not isinstance(offer, Tool) or not _is_gated(offer, arguments):
            return
        level = offer.terms.approval_level
        if call.approved_json is None:
            if self.facts.grants.get((run.request.session, name), -1) < level:
                raise Broken(f"{run} ran {name} without approval.")
            return
        if call.approved_level < level:
            raise Broken(f"{run} ran {name} on an approval below level {level}.")
        for parameter, approved in json.loads(call.approved_json).items():
            given = arguments.get(parameter)
            # Anything else was converted to the tool's own types, which need not compare.
            plain = type(given) is type(approved) and isinstance(given, str | int | float)
            if not plain or given == approved:
                continue
            # A validator of the tool's own may have changed it.
            if given != offer.parse(call.approved_json).get(parameter):
                raise Broken(
                    f"{run} ran {name} with {parameter}={given!r}, but {approved!r} was approved."
                )

    def effect_started(self, run: RunFacts, call: CallFacts) -> None:
        if call.asked_about_effect and call.approved_json is None:
            raise Broken(f"{run} performed the effect of {call.call.name} without approval.")


def _is_gated(tool: Tool, arguments: Mapping[str, Any]) -> bool:
    approval = tool.terms.approval
    if callable(approval):
        return bool(second_opinion(approval, tool, arguments))
    return approval == "required"
