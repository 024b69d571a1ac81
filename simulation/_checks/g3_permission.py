"""G3: no tool runs without its grant, and its approval for exactly those arguments."""

import json
from collections.abc import Mapping
from typing import Any

from greenroom.effects._tools.contract import Tool
from greenroom.simulation._checks.check import Broken, Check
from greenroom.simulation._checks.facts import CallFacts, RunFacts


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
        if not isinstance(offer, Tool) or offer.terms.approval != "required":
            return
        if call.approved_json is None:
            raise Broken(f"{run} ran {name} without approval.")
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
