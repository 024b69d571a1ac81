"""G4: what was acknowledged is stored, and no effect is repeated."""

from collections.abc import Mapping
from typing import Any

from greenroom.actors._runs.outcome import Outcome
from greenroom.effects._models.model import ModelRequest
from greenroom.simulation._checks.check import Broken, Check
from greenroom.simulation._checks.facts import CallFacts, RunFacts


class Durability(Check):
    """The world also checks each `start` and each decision against the store as it returns."""

    name = "G4"

    def model_asked(self, run: RunFacts, request: ModelRequest) -> None:
        kernel = self.facts.replayed.get(run.request.session)
        stored = len(kernel.history) if kernel else 0
        if stored < len(request.messages):
            raise Broken(f"{run} asked its model about messages that were not yet stored.")
        if stored > len(request.messages):
            raise Broken(f"{run} asked its model again for a reply that is already stored.")

    def tool_started(self, run: RunFacts, call: CallFacts, arguments: Mapping[str, Any]) -> None:
        name = f"{call.call.name} ({call.call.id}) of {run}"
        if call.starts:
            raise Broken(f"{name} ran a second time.")
        if not call.intended:
            raise Broken(f"{name} started before its intent was stored.")
        if call.result is not None:
            raise Broken(f"{name} started after its result was stored.")

    def outcome_returned(self, run: RunFacts, outcome: Outcome) -> None:
        stored = run.result
        if stored is None:
            raise Broken(f"The outcome of {run} was given out before it was stored.")
        if (stored.termination, stored.text) != (outcome.termination, outcome.text):
            raise Broken(f"The outcome of {run} is not the one that is stored.")
