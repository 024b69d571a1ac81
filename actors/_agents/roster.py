"""Casts agents for one runtime: models resolved, and test doubles swapped in at every depth."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any
from weakref import WeakKeyDictionary

from attrs import evolve

from greenroom.actors._agents.definition import Definition, checked_agent
from greenroom.actors._agents.doubles import Doubles
from greenroom.actors._agents.loop import Milestone
from greenroom.actors._agents.offers import SubAgent
from greenroom.actors._agents.reach import agents_in, team_of
from greenroom.actors._agents.roles import DEFAULT_RULES, Role, capabilities_of, spec_of
from greenroom.effects._models.model import Model
from greenroom.effects._models.names import model_from_name
from greenroom.effects._stores.records import RunRequest
from greenroom.effects._tools.contract import Tool
from greenroom.effects._tools.output_type import OutputType
from greenroom.kernel import MemoryPolicy, SkillSpec
from greenroom.kernel._loop.state import Config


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

    def named(self, name: str) -> Definition | None:
        """The listed agent of this name."""
        return self._resumable.get(name)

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
            role = self._roles[agent] = self._new_team(agent)
        return role

    def _new_team(self, agent: Definition) -> Role:
        """Whoever answers, the caller was promised the first agent's type of output."""
        role = self._new_role(agent, agent._output)
        if not agent.handoffs:
            return role
        team = {
            name: self._new_role(member, agent._output, speaker=name)
            for name, member in team_of(agent).items()
        }
        members = team.values()
        return evolve(
            role,
            team=team,
            needs_deps=any(member.needs_deps for member in members),
            unpriced=_first(*(member.unpriced for member in members)),
            unpriced_under_limit=_first(*(member.unpriced_under_limit for member in members)),
        )

    def _new_role(self, agent: Definition, output: OutputType | None, speaker: str = "") -> Role:
        offers = [self._doubles.in_place_of(offer) for offer in agent.tools]
        tools = {offer.name: offer for offer in offers if isinstance(offer, Tool)}
        children = {o.name: self.cast(o.agent) for o in offers if isinstance(o, SubAgent)}
        models = tuple(map(self._resolve, self._doubles.models_of(agent)))
        instructions, harness, listed = agent.instructions, agent.harness, agent._executors
        text = instructions if isinstance(instructions, str) else ""
        owners = {t.name: each for each in listed for t in each.tools if tools[t.name] is t}
        specs = [spec_of(o, owners.get(o.name)) if isinstance(o, Tool) else o.spec for o in offers]
        summarizer = self._aside(agent.context.summarizer)
        milestones = {
            each.name: self._cast_milestone(each, agent) for each in agent.loop.milestones
        }
        judges = (each.judge for each in milestones.values())
        paid = [model for model in (*models, summarizer, *judges) if isinstance(model, Model)]
        return Role(
            name=agent.name,
            models=models,
            plan=agent._plan,
            instructions=output.added_to(text) if output else text,
            write_instructions=None if isinstance(instructions, str) else instructions,
            output=output,
            limits=agent.limits,
            specs=(*specs, *(handoff.spec for handoff in agent.handoffs)),
            tools=tools,
            children=children,
            capabilities=capabilities_of(tools),
            needs_deps=any(tool.needs_deps for tool in tools.values())
            or any(child.needs_deps for child in children.values()),
            unpriced=_first(
                *(model.name for model in paid if model.prices is None),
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
            owners=owners,
            servers=tuple(each for each in listed if each.has_changing_tools),
            swap=self._doubles.tool_in_place_of,
            settings=_settings_of(agent, models, speaker),
            summarizer=summarizer,
            count_tokens=agent.context.count_tokens,
            milestones=milestones,
            memory=agent.memory,
        )

    def _cast_milestone(self, milestone: Milestone, agent: Definition) -> Milestone:
        if milestone.command and not agent._performs("execute_command"):
            raise ValueError(
                f"Milestone {milestone.name!r} has a command, and agent {agent.name!r} has nowhere "
                "to run it. Give it a Workspace, in tools= or in Harness(executors=...)."
            )
        return evolve(milestone, judge=self._aside(milestone.judge))

    def _aside(self, model: str | Model | None) -> Model | None:
        """A model that the agent asks outside its conversation."""
        return None if model is None else self._resolve(self._doubles.model_in_place_of(model))

    def _resolve(self, model: str | Model) -> Model:
        if isinstance(model, Model):
            return model
        if model not in self._named_models:
            self._named_models[model] = model_from_name(model)
        return self._named_models[model]


def _settings_of(agent: Definition, models: tuple[Model, ...], speaker: str) -> Config:
    memory = agent.memory
    skills = (
        SkillSpec(
            name=skill.name,
            description=skill.description,
            when_to_use=skill.when_to_use,
            allowed_tools=skill.allowed_tools,
        )
        for skill in agent.skills
    )
    return Config(
        loop=agent.loop._settings(),
        context=agent.context._for(models),
        model_summaries=agent.context.summarizer is not None,
        policies=(agent.policy,) if agent.policy else (),
        skills=tuple(skills),
        stable_core_tools=agent.context.core_tools,
        memory=memory.policy if memory else MemoryPolicy(),
        recall=memory is not None and memory.recall,
        speaker=speaker,
    )


def _first(*names: str | None) -> str | None:
    return next(filter(None, names), None)
