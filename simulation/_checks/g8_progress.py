"""G8: when faults stop, every run ends or waits visibly for a person."""

from collections.abc import Iterator, Mapping

from greenroom.effects._stores.records import derived_id
from greenroom.kernel import CallProvider, ExecuteTool, Message, RequestApproval, SpawnChild
from greenroom.simulation._checks.check import Broken, Check
from greenroom.simulation._checks.facts import Facts, RunFacts


class Progress(Check):
    """The simulation also reports a deadlock, and a scenario that never comes to rest."""

    name = "G8"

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
            case CallProvider():
                yield "its model"
            case ExecuteTool():
                yield f"tool {effect.call.name}"
            case RequestApproval():
                yield f"a person to approve {effect.call.name}"
            case SpawnChild():
                yield derived_id("run", run.request.id, effect.id)
