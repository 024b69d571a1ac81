"""G8: a cancel waits for nothing, and when faults stop every run ends or waits for a person."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from greenroom.effects._models.model import ModelRequest
from greenroom.effects._stores.records import derived_id
from greenroom.kernel import CallProvider, ExecuteTool, Message, RequestApproval, SpawnChild
from greenroom.simulation._checks.check import Broken, Check
from greenroom.simulation._checks.facts import CallFacts, Facts, RunFacts


class Progress(Check):
    """The simulation also reports a deadlock, and a scenario that never comes to rest."""

    name = "G8"

    def __init__(self, facts: Facts) -> None:
        super().__init__(facts)
        self._asked_since_cancel: Counter[RunFacts] = Counter()

    def model_asked(self, run: RunFacts, request: ModelRequest) -> None:
        cancelled = self._expect_prompt_cancel(run)
        # One call can be on its way as the cancel arrives; a whole further turn cannot.
        if cancelled and request.effect_id not in run.asked:
            self._asked_since_cancel[run] += 1
            if self._asked_since_cancel[run] > 1:
                raise Broken(f"{run} took another turn after {cancelled} was cancelled.")

    def tool_started(self, run: RunFacts, call: CallFacts, arguments: Mapping[str, Any]) -> None:
        self._expect_prompt_cancel(run)

    def delay_sat_out(self, run: RunFacts) -> None:
        self._expect_prompt_cancel(run)

    def _expect_prompt_cancel(self, run: RunFacts) -> RunFacts | None:
        """The cancelled run that `run` is or descends from. A crash may lose a cancel."""
        for each in run.lineage():
            asked_ms = self.facts.cancelled.get(each.request.id)
            if asked_ms is not None and not each.crashes:
                if self.facts.now_ms > asked_ms:
                    raise Broken(f"{run} still worked some time after {each} was cancelled.")
                return each
        return None

    def closed(self, histories: Mapping[str, list[Message]]) -> None:
        for run in self.facts.unfinished.values():
            raise Broken(f"{run} never ended, not even when the runtime closed.")


def waits(facts: Facts) -> Iterator[str]:
    """What each unfinished run waits for, according to the store."""
    for run in facts.unfinished.values():
        yield f"{run} waits for {', '.join(_awaited(facts, run))}"


def _awaited(facts: Facts, run: RunFacts) -> Iterator[str]:
    kernel = facts.replayed.get(run.request.session)
    if kernel is None or kernel.run_id != run.request.id:
        yield kernel.run_id if kernel and kernel.run_id else "its turn"
        return
    for effect in kernel.pending.values():
        match effect:
            case CallProvider() if run.budget is not None and effect.id not in run.asked:
                yield f"the budget {run.budget!r}"
            case CallProvider():
                yield "its model"
            case ExecuteTool():
                yield f"tool {effect.call.name}"
            case RequestApproval():
                yield f"a person to approve {effect.call.name}"
            case SpawnChild():
                yield derived_id("run", run.request.id, effect.id)
            case _:
                yield f"the answer to {effect.kind}"
