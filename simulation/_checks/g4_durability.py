"""G4: what was acknowledged is stored, and no effect is repeated."""

from collections.abc import Mapping
from typing import Any

from greenroom.actors._runs.outcome import Outcome
from greenroom.effects._models.model import ModelRequest
from greenroom.kernel import ResultKind
from greenroom.simulation._checks.check import Broken, Check
from greenroom.simulation._checks.facts import CallFacts, RunFacts, second_opinion


class Durability(Check):
    """The world also checks each `start` and each decision against the store as it returns."""

    name = "G4"

    def model_asked(self, run: RunFacts, request: ModelRequest) -> None:
        kernel = self.facts.replayed.get(run.request.session)
        asked_at = int(request.effect_id.split(":")[-3])
        if kernel is None or kernel.step_seq < asked_at:
            raise Broken(f"{run} asked its model about messages that were not yet stored.")
        if request.effect_id not in kernel.pending:
            raise Broken(f"{run} asked its model again for a reply that is already stored.")

    def tool_started(self, run: RunFacts, call: CallFacts, arguments: Mapping[str, Any]) -> None:
        name = f"{call.call.name} ({call.call.id}) of {run}"
        tool = run.tool_named(call.call.name)
        if call.starts > (run.crashes if tool and tool.terms.repeatable else 0):
            raise Broken(f"{name} ran a second time.")
        if not call.intended:
            raise Broken(f"{name} started before its intent was stored.")
        if call.result is not None:
            raise Broken(f"{name} started after its result was stored.")
        self._check_key(run, call, arguments)

    def _check_key(self, run: RunFacts, call: CallFacts, arguments: Mapping[str, Any]) -> None:
        tool = run.tool_named(call.call.name)
        if tool is None or (terms := tool.terms.idempotency) is None:
            return
        if (key := second_opinion(terms.key, tool, arguments)) is None:
            return
        identity = (run.request.session.tenant, tool.name, str(key))
        earlier, self.facts.key_holders[identity] = self.facts.key_holders.get(identity), call
        if earlier is None or earlier is call or (earlier.result is not None and not earlier.acted):
            return
        in_doubt = earlier.result is None or earlier.result.result is ResultKind.IN_DOUBT
        if in_doubt or self.facts.now_ms < (earlier.ended_ms or 0) + terms.lifetime * 1000:
            raise Broken(f"{tool.name} of {run} ran a second time under one idempotency key.")

    def effect_started(self, run: RunFacts, call: CallFacts) -> None:
        name = f"The effect of {call.call.name} ({call.call.id}) of {run}"
        if not call.effect_intended:
            raise Broken(f"{name} started before its intent was stored.")
        tool = run.tool_named(call.call.name)
        if call.effect_life not in (None, run.crashes) and not (tool and tool.terms.repeatable):
            raise Broken(f"{name} was performed again after a crash.")

    def outcome_returned(self, run: RunFacts, outcome: Outcome) -> None:
        stored = run.result
        if stored is None:
            raise Broken(f"The outcome of {run} was given out before it was stored.")
        if (stored.termination, stored.text) != (outcome.termination, outcome.text):
            raise Broken(f"The outcome of {run} is not the one that is stored.")
