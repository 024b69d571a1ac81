"""G1: when a run has ended, nothing of it is alive."""

from collections.abc import Mapping
from typing import Any

from greenroom.actors._runs.outcome import Outcome
from greenroom.effects._models.model import ModelRequest
from greenroom.simulation._checks.check import Broken, Check
from greenroom.simulation._checks.facts import CallFacts, RunFacts


class NothingLeft(Check):
    """The simulation also counts trio's live tasks once the scenario is over."""

    name = "G1"

    def model_asked(self, run: RunFacts, request: ModelRequest) -> None:
        _expect_live(run, "asked its model")

    def tool_started(self, run: RunFacts, call: CallFacts, arguments: Mapping[str, Any]) -> None:
        _expect_live(run, f"started {call.call.name}")

    def ending_stored(self, run: RunFacts) -> None:
        _expect_over(run)

    def outcome_returned(self, run: RunFacts, outcome: Outcome) -> None:
        _expect_over(run)


def _expect_live(run: RunFacts, did: str) -> None:
    for each in run.lineage():
        if each.result is not None:
            raise Broken(f"{run} {did} after {each} had ended.")


def _expect_over(run: RunFacts) -> None:
    for each in run.tree():
        if each.at_work:
            raise Broken(f"{run} has ended, but {each.at_work[0]} of {each} is still running.")
        if each is not run and each.result is None:
            raise Broken(f"{run} has ended, but its descendant {each} has not.")
