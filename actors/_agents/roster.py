"""Casts agents for one runtime: models resolved, and test doubles swapped in at every depth."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any
from weakref import WeakKeyDictionary

from attrs import Factory, frozen

from greenroom.actors._agents.definition import Definition, SubAgent, checked_agent
from greenroom.actors._agents.doubles import Doubles
from greenroom.effects._models.model import Model
from greenroom.effects._models.names import model_from_name
from greenroom.effects._stores.records import RunRequest
from greenroom.effects._tools.contract import Tool
from greenroom.kernel import Limits, ToolSpec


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
        self._doubles = Doubles(models, tools)
        self._named_models: dict[str, Model] = {}
        self._roles: WeakKeyDictionary[Definition, Role] = WeakKeyDictionary()
        self._resumable: dict[str, Definition] = {}
        if isinstance(agents, Definition):
            raise TypeError("agents must be a list, as in agents=[desk].")
        for agent in map(checked_agent, agents):
            if self._resumable.setdefault(agent.name, agent) is not agent:
                raise ValueError(f"Two agents are named {agent.name!r}. Give each its own name=.")
            self._doubles.meet(agent)

    def resumable(self, request: RunRequest) -> Role | None:
        """The role of the root agent of a stored run, if that agent was listed."""
        agent = self._resumable.get(request.path[0])
        return None if agent is None else self.cast(agent)

    def check_namesake(self, agent: Definition) -> None:
        """Runs resume by name, so refuse one that would come back with tools it never had."""
        listed = self._resumable.get(agent.name, agent)
        if listed is agent:
            return
        if gained := {offer.name for offer in listed.tools} - {offer.name for offer in agent.tools}:
            raise ValueError(
                f"agents= lists another agent named {agent.name!r}, so after a restart this run "
                f"would gain the tool {min(gained)!r}. Give each agent its own name=."
            )

    def kept_deps(self, request: RunRequest) -> object:
        """The deps that a stored run was started with. Only a simulation still has them."""
        return None

    def cast(self, agent: Definition) -> Role:
        """The role of `agent`."""
        role = self._roles.get(agent)
        if role is None:
            # Once is enough, since unmatched names only get fewer.
            self._doubles.check_spelling(agent)
            role = self._roles[agent] = self._new_role(agent)
        return role

    def _new_role(self, agent: Definition) -> Role:
        offers = [self._doubles.in_place_of(offer) for offer in agent.tools]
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
        model = self._doubles.model_of(agent)
        if isinstance(model, Model):
            return model
        if model not in self._named_models:
            self._named_models[model] = model_from_name(model)
        return self._named_models[model]
