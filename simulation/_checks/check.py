"""The shape of a check."""

from collections.abc import Mapping
from typing import Any, ClassVar

from attrs import frozen

from greenroom.actors._runs.outcome import Outcome
from greenroom.effects._models.model import ModelRequest
from greenroom.effects._stores.writes import Append
from greenroom.kernel import Message, Observation
from greenroom.simulation._checks.facts import CallFacts, Facts, RunFacts

NOT_DETERMINISTIC = "determinism"
CANNOT_SIMULATE = "setup"
"""A violation of this name is no verdict. Its `cause` is raised instead."""


@frozen
class Violation:
    """What broke. `name` is the same wherever the same thing breaks, which guides shrinking."""

    name: str
    message: str
    cause: BaseException | None = None


class Broken(Exception):
    """Raised by a check, with what it found."""


class Check:
    """Judges one guarantee. Each method is told of something before the facts include it."""

    name: ClassVar[str]

    def __init__(self, facts: Facts) -> None:
        self.facts = facts

    def model_asked(self, run: RunFacts, request: ModelRequest) -> None:
        """A model is about to get a request."""

    def tool_started(self, run: RunFacts, call: CallFacts, arguments: Mapping[str, Any]) -> None:
        """A tool's function is about to be called."""

    def effect_started(self, run: RunFacts, call: CallFacts) -> None:
        """An executor is about to perform a request that the call returned."""

    def delegated(self, run: RunFacts, call: CallFacts) -> None:
        """A call or a node has started a sub-agent, or a handoff has been accepted."""

    def message_stored(self, call: CallFacts, message: RunFacts) -> None:
        """A message that one of the built-in tools sent has landed, as a run."""

    def delay_sat_out(self, run: RunFacts) -> None:
        """A delay injected into a model call or a tool has ended without being cancelled."""

    def appended(self, append: Append) -> None:
        """Steps have landed in a journal."""

    def observed(self, run: RunFacts, observation: Observation) -> None:
        """One of those steps has reported something."""

    def result_stored(self, run: RunFacts, call: CallFacts, result: Message) -> None:
        """A call's result has landed."""

    def ending_stored(self, run: RunFacts) -> None:
        """A run's ending has landed, and is its `result`."""

    def outcome_returned(self, run: RunFacts, outcome: Outcome) -> None:
        """The scenario has been given a run's outcome."""

    def closed(self, histories: Mapping[str, list[Message]]) -> None:
        """The runtime has closed, leaving these conversations in the store."""
