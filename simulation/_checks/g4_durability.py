"""G4: what was acknowledged is stored, and no effect is repeated."""

from collections.abc import Mapping
from typing import Any

from greenroom.actors._runs.outcome import Outcome
from greenroom.effects._models.model import ModelRequest
from greenroom.effects._stores.writes import Append
from greenroom.kernel import ResultKind, Termination
from greenroom.simulation._checks.check import Broken, Check
from greenroom.simulation._checks.facts import CallFacts, RunFacts, second_opinion


class Durability(Check):
    """The world also checks each start, decision and letter against the store as it returns."""

    name = "G4"

    def model_asked(self, run: RunFacts, request: ModelRequest) -> None:
        kernel = self.facts.replayed.get(run.request.session)
        asked_at = int(request.effect_id.split(":")[-3])
        if kernel is None or kernel.step_seq < asked_at:
            raise Broken(f"{run} asked its model about messages that were not yet stored.")
        if request.effect_id not in kernel.pending:
            raise Broken(f"{run} asked its model again for a reply that is already stored.")
        for letter in self.facts.letters_ahead.get(run.request.id, ()):
            if not letter.stepped:
                raise Broken(f"{run} went ahead of a {letter.event.kind} that was acknowledged.")

    def appended(self, append: Append) -> None:
        session = append.session
        if not (letters := self.facts.sessions[session].letters):
            return
        events = [record.event for record in append.records]
        for letter in (letters[key] for key in append.letters if key in letters):
            if letter.stepped:
                raise Broken(f"{session} took one {letter.event.kind} twice.")
            if letter.event not in events:
                raise Broken(f"{session} took a {letter.event.kind} from its inbox, and lost it.")
            events.remove(letter.event)
        for letter in letters.values():
            if letter.event in events:
                raise Broken(f"{session} acted on a {letter.event.kind} without using it up.")

    def tool_started(self, run: RunFacts, call: CallFacts, arguments: Mapping[str, Any]) -> None:
        name = f"{call.call.name} ({call.call.id}) of {run}"
        tool = call.tool
        if call.starts > (run.crashes if tool and tool.terms.repeatable else 0):
            raise Broken(f"{name} ran a second time.")
        if not call.intended:
            raise Broken(f"{name} started before its intent was stored.")
        if call.result is not None:
            raise Broken(f"{name} started after its result was stored.")
        self._check_key(run, call, arguments)

    def delegated(self, run: RunFacts, call: CallFacts) -> None:
        id = call.call.id
        node = id.rpartition("[")[0] if id.endswith("]") else id
        if node in run.ended_nodes:
            raise Broken(f"{run} started {id} after that node had ended.")
        earlier = call.child
        if earlier is not None and not _may_be_tried_again(earlier):
            raise Broken(f"{run} started a second child for {id}, though {earlier} had not failed.")

    def message_stored(self, call: CallFacts, message: RunFacts) -> None:
        if first := call.sent.get(message.request.session):
            raise Broken(f"One call of {call.call.name} sent both {first} and {message}.")

    def _check_key(self, run: RunFacts, call: CallFacts, arguments: Mapping[str, Any]) -> None:
        tool = call.tool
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
        tool = call.tool
        if call.effect_life not in (None, run.crashes) and not (tool and tool.terms.repeatable):
            raise Broken(f"{name} was performed again after a crash.")

    def outcome_returned(self, run: RunFacts, outcome: Outcome) -> None:
        stored = run.result
        if stored is None:
            raise Broken(f"The outcome of {run} was given out before it was stored.")
        if (stored.termination, stored.text) != (outcome.termination, outcome.text):
            raise Broken(f"The outcome of {run} is not the one that is stored.")


def _may_be_tried_again(child: RunFacts) -> bool:
    result = child.result
    if result is None or child.terms.on_failure != "retry":
        return False
    # A workflow may reject the nodes that a child submitted.
    return result.termination is not Termination.COMPLETED or bool(result.submissions)
