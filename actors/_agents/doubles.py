"""The models and tools that a test swaps in by name."""

from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

from greenroom.actors._agents.definition import Definition
from greenroom.actors._agents.models import checked_model
from greenroom.actors._agents.offers import SubAgent
from greenroom.actors._agents.reach import agents_in
from greenroom.effects._models.model import Model
from greenroom.effects._tools.contract import Tool, to_tool, tool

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

    def models_of(self, agent: Definition) -> list[str | Model]:
        """The agent's model and its fallbacks, or their doubles. One by its name replaces all."""
        if agent.name in self._models and agent.models:
            return [self._models[agent.name]]
        return [self.model_in_place_of(model) for model in agent.models]

    def model_in_place_of(self, model: str | Model) -> str | Model:
        """The double that has a model's own name, or the model itself."""
        return self._models.get(_name_of(model), model)

    def in_place_of(self, offer: Tool | SubAgent) -> Tool | SubAgent:
        """The double of a tool or sub-agent, or the thing itself."""
        if isinstance(offer, Tool):
            return self.tool_in_place_of(offer)
        double = self._tools.get(offer.name)
        if double is None or offer.spec.meta:
            return offer
        function = double.function if isinstance(double, Tool) else double
        return to_tool(tool(function, name=offer.name, description=offer.spec.description))

    def tool_in_place_of(self, real: Tool) -> Tool:
        """The double of a tool, or the tool itself."""
        double = self._tools.get(real.name)
        return real if double is None else real.with_function(double)

    def meet(self, root: Definition) -> None:
        """Note which doubles have their original in this tree."""
        if any(self._unmatched.values()):
            for agent in agents_in(root):
                self._unmatched["models"] -= {agent.name, *map(_name_of, agent.models)}
                self._unmatched["tools"] -= {offer.name for offer in _tools_of(agent)}

    def check_spelling(self, root: Definition) -> None:
        """Refuse a tree in which a misspelt name would let the real thing run."""
        self.meet(root)
        if not any(self._unmatched.values()):
            return
        for agent in agents_in(root):
            if real_models := [model for model in self.models_of(agent) if model in agent.models]:
                self._refuse_near_miss("models", [agent.name, *map(_name_of, real_models)])
            real_tools = [offer.name for offer in _tools_of(agent) if offer.name not in self._tools]
            self._refuse_near_miss("tools", real_tools)
            if names := self._unmatched["tools"] & {offer.name for offer in agent.tools}:
                raise ValueError(
                    f"tools= swaps {min(names)!r}, which is no tool but the agent of a node of "
                    f"workflow {agent.name!r}. Give it a model in models= instead."
                )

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


def _tools_of(agent: Definition) -> tuple[Tool | SubAgent, ...]:
    """A workflow lists the agents of its nodes there, but no model can call them."""
    return () if agent._plan else agent.tools


def _name_of(model: str | Model) -> str:
    return model if isinstance(model, str) else model.name
