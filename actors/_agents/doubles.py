"""The models and tools that a test swaps in by name."""

from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

from greenroom.actors._agents.definition import (
    Definition,
    SubAgent,
    agents_in,
    checked_model,
    to_offer,
)
from greenroom.effects._models.model import Model
from greenroom.effects._tools.contract import Tool, tool

T = TypeVar("T")

_LIKENESS_OF_A_TYPO = 0.8


class Doubles:
    """Any agent may yet start a session, so a name that matches nothing is no error in itself."""

    def __init__(
        self, models: Mapping[str, str | Model], tools: Mapping[str, Callable[..., Any]]
    ) -> None:
        self._models = _by_name("models", models)
        self._tools = _by_name("tools", tools)
        for model in self._models.values():
            checked_model(model)
        for name, double in self._tools.items():
            if not callable(double):
                raise TypeError(f"The double of tool {name!r} must be a function, not {double!r}.")
        self._unmatched = {"models": set(self._models), "tools": set(self._tools)}

    def model_of(self, agent: Definition) -> str | Model:
        """The double of the agent's model, or that model."""
        return self._models.get(agent.name) or self._models.get(_model_name(agent)) or agent.model

    def in_place_of(self, offer: Tool | SubAgent) -> Tool | SubAgent:
        """The double of a tool or sub-agent, or the thing itself."""
        double = self._tools.get(offer.name)
        if double is None:
            return offer
        function = double.function if isinstance(double, Tool) else double
        if isinstance(offer, Tool):
            return offer.with_function(function)
        return to_offer(tool(function, name=offer.name, description=offer.spec.description))

    def meet(self, root: Definition) -> None:
        """Note which doubles have their original in this tree."""
        if any(self._unmatched.values()):
            for agent in agents_in(root):
                self._unmatched["models"] -= {agent.name, _model_name(agent)}
                self._unmatched["tools"] -= {offer.name for offer in agent.tools}

    def check_spelling(self, root: Definition) -> None:
        """Refuse a tree in which a misspelt name would let the real thing run."""
        self.meet(root)
        if not any(self._unmatched.values()):
            return
        for agent in agents_in(root):
            if self.model_of(agent) is agent.model:
                self._refuse_near_miss("models", [agent.name, _model_name(agent)])
            real_tools = [offer.name for offer in agent.tools if offer.name not in self._tools]
            self._refuse_near_miss("tools", real_tools)

    def _refuse_near_miss(self, option: str, real_names: list[str]) -> None:
        for name in sorted(self._unmatched[option]):
            if near := get_close_matches(name, real_names, 1, _LIKENESS_OF_A_TYPO):
                raise ValueError(
                    f"{option}= swaps {name!r}, which no agent has, so the real {near[0]!r} would "
                    f"run. Correct the name, or list the agent that has {name!r} in agents=."
                )


def _by_name(option: str, doubles: Mapping[str, T]) -> dict[str, T]:
    # Any other key would match nothing, and the real thing would run in a test.
    if not isinstance(doubles, Mapping) or not all(isinstance(name, str) for name in doubles):
        raise TypeError(f'{option} must be a dict of doubles by name, as in {{"name": double}}.')
    return dict(doubles)


def _model_name(agent: Definition) -> str:
    return agent.model if isinstance(agent.model, str) else agent.model.name
