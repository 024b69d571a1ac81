"""Casts agents for one runtime: models resolved, and test doubles swapped in at every depth."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from attrs import Factory, frozen

from greenroom.actors._agents.definition import (
    Definition,
    SubAgent,
    checked_agent,
    checked_model,
    to_offer,
)
from greenroom.effects._models.model import Model
from greenroom.effects._models.names import model_from_name
from greenroom.effects._stores.records import RunRequest
from greenroom.effects._tools.contract import Tool, tool
from greenroom.kernel import Limits, ToolSpec

T = TypeVar("T")


@frozen(kw_only=True, eq=False)
class Role:
    """An agent as this runtime runs it. Listing a tool grants its capability, and no other.

    A role without a model stands in for an agent that is gone; its run can only be cancelled.
    """

    name: str
    model: Model | None = None
    instructions: str = ""
    limits: Limits = Limits()
    specs: tuple[ToolSpec, ...] = ()
    tools: Mapping[str, Tool] = Factory(dict)
    children: Mapping[str, "Role"] = Factory(dict)
    capabilities: frozenset[str] = frozenset()
    needs_deps: bool = False


class Roster:
    """Knows the agents that may be resumed, and makes a `Role` of any agent."""

    def __init__(
        self,
        agents: Iterable[Definition],
        models: Mapping[str, str | Model],
        tools: Mapping[str, Callable[..., Any]],
    ) -> None:
        self._model_doubles = _by_name("models", models)
        self._tool_doubles = _by_name("tools", tools)
        for model in self._model_doubles.values():
            checked_model(model)
        for name, double in self._tool_doubles.items():
            if not callable(double):
                raise TypeError(f"The double of tool {name!r} must be a function, not {double!r}.")
        self._named_models: dict[str, Model] = {}
        self._roles: WeakKeyDictionary[Definition, Role] = WeakKeyDictionary()
        self._resumable: dict[str, Definition] = {}
        if isinstance(agents, Definition):
            raise TypeError("agents must be a list, as in agents=[desk].")
        for agent in map(checked_agent, agents):
            if self._resumable.setdefault(agent.name, agent) is not agent:
                raise ValueError(f"Two agents are named {agent.name!r}. Give each its own name=.")

    def resumable(self, request: RunRequest) -> Role | None:
        """The role of the root agent of a stored run, if that agent was listed."""
        agent = self._resumable.get(request.path[0])
        return None if agent is None else self.cast(agent)

    def kept_deps(self, request: RunRequest) -> object:
        """The deps that a stored run was started with. Only a simulation still has them."""
        return None

    def cast(self, agent: Definition) -> Role:
        """The role of `agent`."""
        role = self._roles.get(agent)
        if role is None:
            role = self._roles[agent] = self._new_role(agent)
        return role

    def _new_role(self, agent: Definition) -> Role:
        offers = [self._with_double(offer) for offer in agent.tools]
        tools = {offer.name: offer for offer in offers if isinstance(offer, Tool)}
        children = {o.name: self.cast(o.agent) for o in offers if isinstance(o, SubAgent)}
        return Role(
            name=agent.name,
            model=self._model_of(agent),
            instructions=agent.instructions,
            limits=agent.limits,
            specs=tuple(offer.spec for offer in offers),
            tools=tools,
            children=children,
            capabilities=frozenset(tool.capability for tool in tools.values()),
            needs_deps=any(tool.needs_deps for tool in tools.values())
            or any(child.needs_deps for child in children.values()),
        )

    def _model_of(self, agent: Definition) -> Model:
        name = agent.model if isinstance(agent.model, str) else agent.model.name
        doubles = self._model_doubles
        model = doubles.get(agent.name) or doubles.get(name) or agent.model
        if isinstance(model, Model):
            return model
        if model not in self._named_models:
            self._named_models[model] = model_from_name(model)
        return self._named_models[model]

    def _with_double(self, offer: Tool | SubAgent) -> Tool | SubAgent:
        double = self._tool_doubles.get(offer.name)
        if double is None:
            return offer
        function = double.function if isinstance(double, Tool) else double
        if isinstance(offer, Tool):
            return offer.with_function(function)
        return to_offer(tool(function, name=offer.name, description=offer.spec.description))


def _by_name(option: str, doubles: Mapping[str, T]) -> dict[str, T]:
    # Any other key would match nothing, and the real thing would run in a test.
    if not isinstance(doubles, Mapping) or not all(isinstance(name, str) for name in doubles):
        raise TypeError(f'{option} must be a dict of doubles by name, as in {{"name": double}}.')
    return dict(doubles)
