"""One column of a study, and the check that its names match its agent."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches

from attrs import Factory, evolve, field, frozen

from greenroom.actors._agents.definition import Definition, checked_agent
from greenroom.actors._agents.reach import agents_in
from greenroom.actors._inputs import checked_text
from greenroom.effects._models.model import Model
from greenroom.effects._options import checked_count
from greenroom.effects._seconds import checked_seconds
from greenroom.effects._tools.contract import Tool
from greenroom.simulation._models import FunctionModel, ScriptedModel
from greenroom.simulation._whatif.given.profiles import (
    ModelProfile,
    People,
    Profile,
    ToolProfile,
    overlaid,
)

_NAMES_LISTED = 20


def _checked_prompts(prompt: str | Sequence[str]) -> tuple[str, ...]:
    listed = prompt if isinstance(prompt, list | tuple) else [prompt]
    if not listed:
        raise ValueError("The list of prompts is empty. Give at least one.")
    return tuple(checked_text("The prompt", each) for each in listed)


def _checked_agents(agents: Iterable[Definition]) -> tuple[Definition, ...]:
    if not isinstance(agents, Iterable):
        raise TypeError("agents must be a list, as in agents=[editor].")
    return tuple(map(checked_agent, agents))


@frozen(kw_only=True)
class Configuration:
    """An agent, its load, and what is supposed of the world around it."""

    name: str
    agent: Definition = field(converter=checked_agent)
    prompt: tuple[str, ...] = field(converter=_checked_prompts)
    rate: float
    models: Mapping[str, ModelProfile] = Factory(dict)
    tools: Mapping[str, ToolProfile] = Factory(dict)
    people: People | None = None
    timeout: float | None = None
    threads: int = 64
    deps: object = None
    agents: tuple[Definition, ...] = field(default=(), converter=_checked_agents)

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.name, str) or not 0 < len(self.name.strip()) <= 40:
            raise ValueError(f"name={self.name!r}: give a heading of 1 to 40 characters.")
        rate = self.rate
        if isinstance(rate, bool) or not isinstance(rate, int | float) or not 1e-6 <= rate <= 1e6:
            raise ValueError(
                f"rate={rate!r}: give the arrivals a second, from a millionth to a million. "
                "For 90 an hour, write 90 / 3600."
            )
        checked_seconds("timeout", self.timeout)
        checked_count("threads", self.threads, most=512)

    def supposing(
        self,
        models: Mapping[str, ModelProfile] | None,
        tools: Mapping[str, ToolProfile] | None,
        people: People | None,
    ) -> "Configuration":
        """With these profiles laid over its own. Raises ValueError if it could not run."""
        agents = [each for root in (self.agent, *self.agents) for each in agents_in(root)]
        model_names = {_name_of(model) for agent in agents for model in _models_of(agent)}
        speakers = {agent.name for agent in agents if agent.models}
        tool_names = {each.name for a in agents for each in a.tools if isinstance(each, Tool)}
        if not isinstance(people, People | None):
            raise TypeError(f"people={people!r}: give People(response_time=...).")
        changed = evolve(
            self,
            models=_merged("models", ModelProfile, self.models, models, model_names | speakers),
            tools=_merged("tools", ToolProfile, self.tools, tools, tool_names),
            people=self.people if people is None else overlaid(self.people, people),
        )
        for name, profile in (models or {}).items():
            if name not in model_names and (profile.prices or profile.max_concurrency):
                raise ValueError(
                    f"models= gives prices or max_concurrency to the agent {name!r}, but those "
                    f"belong to a model. Give them to one of: {_listed(model_names)}."
                )
        for agent in agents:
            changed._check_replies(agent)
        return changed

    def _check_replies(self, agent: Definition) -> None:
        for model in _asides_of(agent) if self._has_reply(agent.name) else _models_of(agent):
            name = _name_of(model)
            # Any other class may be a paid model, even one that names no endpoint.
            if not (isinstance(model, ScriptedModel | FunctionModel) or self._has_reply(name)):
                raise ValueError(
                    f"Agent {agent.name!r} uses the model {name}, which a study never calls. Give "
                    f'it a reply, as in models={{{name!r}: ModelProfile(reply="Done.")}}. '
                    "The agent's name in place of the model's sets the replies of its own turns."
                )

    def _has_reply(self, name: str) -> bool:
        return name in self.models and self.models[name].reply is not None


def _merged(
    option: str,
    kind: type[Profile],
    base: Mapping[str, Profile],
    changes: Mapping[str, Profile] | None,
    known: Collection[str],
) -> dict[str, Profile]:
    changes = {} if changes is None else changes
    if not isinstance(changes, Mapping) or not all(
        isinstance(name, str) and isinstance(each, kind) for name, each in changes.items()
    ):
        raise TypeError(f'{option}= takes profiles by name: {{"name": {kind.__name__}(...)}}.')
    for name in changes:
        if name not in known:
            near = get_close_matches(name, known, 1)
            hint = f"Did you mean {near[0]!r}?" if near else f"The names are: {_listed(known)}."
            raise ValueError(f"{option}= has {name!r}, which matches nothing in the agent. {hint}")
    return {**base, **{name: overlaid(base.get(name), each) for name, each in changes.items()}}


def _models_of(agent: Definition) -> Iterator[str | Model]:
    yield from agent.models
    yield from _asides_of(agent)


def _asides_of(agent: Definition) -> Iterator[str | Model]:
    """The models that it asks outside its conversation."""
    return filter(None, (agent.context.summarizer, *(m.judge for m in agent.loop.milestones)))


def _name_of(model: str | Model) -> str:
    return model if isinstance(model, str) else model.name


def _listed(names: Collection[str]) -> str:
    more = ", ..." if len(names) > _NAMES_LISTED else ""
    return ", ".join(sorted(names)[:_NAMES_LISTED]) + more or "none"
