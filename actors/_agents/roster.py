"""Casts agents for one runtime: models resolved, and test doubles swapped in at every depth."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any
from weakref import WeakKeyDictionary

from greenroom.actors._agents.definition import Definition, SubAgent, agents_in, checked_agent
from greenroom.actors._agents.doubles import Doubles
from greenroom.actors._agents.roles import DEFAULT_RULES, Role
from greenroom.effects._models.model import Model
from greenroom.effects._models.names import model_from_name
from greenroom.effects._stores.records import RunRequest
from greenroom.effects._tools.contract import Tool
from greenroom.effects._tools.output_type import OutputType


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

    @property
    def names(self) -> Collection[str] | None:
        """Those of the agents that may be resumed. None if only `resumable` can tell."""
        return self._resumable.keys()

    def listed(self) -> list[Role]:
        """The roles of the agents that may be resumed."""
        return [self.cast(agent) for agent in self._resumable.values()]

    def resumable(self, request: RunRequest) -> Role | None:
        """The role of the root agent of a stored run, if that agent was listed."""
        agent = self._resumable.get(request.path[0])
        return None if agent is None else self.cast(agent)

    def output_type_of(self, request: RunRequest) -> OutputType | None:
        """That of a stored run's agent, if it is listed or is below one that is."""
        root = self._resumable.get(request.path[0])
        namesakes = (a for a in (agents_in(root) if root else ()) if a.name == request.path[-1])
        return next((agent._output for agent in namesakes), None)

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
        models = tuple(map(self._resolve, self._doubles.models_of(agent)))
        instructions, output, harness = agent.instructions, agent._output, agent.harness
        text = instructions if isinstance(instructions, str) else ""
        listed = agent._executors
        return Role(
            name=agent.name,
            models=models,
            instructions=output.added_to(text) if output else text,
            write_instructions=None if isinstance(instructions, str) else instructions,
            output=output,
            limits=agent.limits,
            specs=tuple(offer.spec for offer in offers),
            tools=tools,
            children=children,
            capabilities=frozenset(tool.capability for tool in tools.values()),
            needs_deps=any(tool.needs_deps for tool in tools.values())
            or any(child.needs_deps for child in children.values()),
            unpriced=_first(
                *(model.name for model in models if model.prices is None),
                *(child.unpriced for child in children.values()),
            ),
            unpriced_under_limit=_first(
                *(child.unpriced for child in children.values() if child.limits.cost is not None),
                *(child.unpriced_under_limit for child in children.values()),
            ),
            rules=harness._rules if harness else DEFAULT_RULES,
            model_hooks=tuple(h for h in agent.hooks if h.before_model or h.after_model),
            tool_hooks=tuple(h for h in agent.hooks if h.before_tool or h.after_tool),
            executors=(*(harness._executors if harness else ()), *listed),
            owners={t.name: each for each in listed for t in each.tools if tools[t.name] is t},
            servers=tuple(each for each in listed if each.has_changing_tools),
            swap=self._doubles.tool_in_place_of,
        )

    def _resolve(self, model: str | Model) -> Model:
        if isinstance(model, Model):
            return model
        if model not in self._named_models:
            self._named_models[model] = model_from_name(model)
        return self._named_models[model]


def _first(*names: str | None) -> str | None:
    return next(filter(None, names), None)
