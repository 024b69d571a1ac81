"""An agent as a frozen definition."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from attrs import field, frozen

from greenroom.actors._inputs import checked_text
from greenroom.effects._models.model import Model
from greenroom.effects._models.names import check_model_name
from greenroom.effects._tools.contract import TOOL_NAME, Tool, to_tool
from greenroom.kernel import Limits, ToolSpec

_TASK_SCHEMA = (
    '{"type":"object","properties":{"task":{"type":"string","description":'
    '"What to do, with all that is needed to do it."}},"required":["task"]}'
)


def checked_model(model: object) -> str | Model:
    """`model`, if it is a model object or a well-formed name."""
    if isinstance(model, str):
        check_model_name(model)
    elif not isinstance(model, Model):
        raise TypeError(
            f'A model is a name such as "openai:gpt-5-mini" or a model object, not {model!r}. '
            "Wrap a function in greenroom.simulation.FunctionModel."
        )
    return model


def checked_limits(limits: object) -> Limits:
    """`limits`, if that is what it is."""
    if not isinstance(limits, Limits):
        raise TypeError(f"limits={limits!r}: give a Limits, such as Limits(turns=10).")
    return limits


def _checked_name(name: object) -> str:
    if not isinstance(name, str) or not TOOL_NAME.fullmatch(name):
        raise ValueError(f"name={name!r}: use 1 to 128 letters, digits, '_', '.' or '-'.")
    return name


@frozen(eq=False)
class SubAgent:
    """An agent offered as a tool. Make one with `Agent.as_tool`."""

    agent: "Definition"
    spec: ToolSpec = field(repr=False)

    @property
    def name(self) -> str:
        """What the model calls it."""
        return self.spec.name


def to_offer(value: object) -> Tool | SubAgent:
    """A function, tool or sub-agent in the form that an agent holds it."""
    if isinstance(value, Definition):
        raise TypeError(f"To use agent {value.name!r} as a tool, give {value.name}.as_tool().")
    return value if isinstance(value, SubAgent) else to_tool(value)  # type: ignore[arg-type]


def _checked_tools(tools: Iterable[object]) -> tuple[Tool | SubAgent, ...]:
    if not isinstance(tools, Iterable) or isinstance(tools, str):
        raise TypeError("tools must be a list, as in tools=[find_order].")
    by_name: dict[str, Tool | SubAgent] = {}
    for offer in map(to_offer, tools):
        if offer.name in by_name:
            raise ValueError(
                f"Two tools are named {offer.name!r}. Rename one with tool(name=...) "
                "or as_tool(name=...)."
            )
        by_name[offer.name] = offer
    return tuple(by_name.values())


@frozen(eq=False, init=False)
class Definition:
    """A model, its instructions, its tools and its limits. It holds no conversation."""

    model: str | Model
    name: str
    instructions: str = field(repr=False)
    tools: tuple[Tool | SubAgent, ...] = field(repr=False)
    limits: Limits = field(repr=False)

    def __init__(
        self,
        model: str | Model,
        *,
        name: str = "agent",
        instructions: str = "",
        tools: Iterable[Callable[..., Any] | SubAgent] = (),
        limits: Limits = Limits(),
    ) -> None:
        self.__attrs_init__(
            checked_model(model),
            _checked_name(name),
            checked_text("instructions", instructions),
            _checked_tools(tools),
            checked_limits(limits),
        )

    def as_tool(self, *, name: str | None = None, description: str | None = None) -> SubAgent:
        """A tool that takes `task` and runs this agent on it, as a child of the calling run."""
        if description is None:
            description = f"Give a task to the {self.name} agent and get its answer."
        spec = ToolSpec(
            name=self.name if name is None else _checked_name(name),
            description=checked_text("description", description),
            schema_json=_TASK_SCHEMA,
            sub_agent=True,
        )
        return SubAgent(self, spec)


def checked_agent(agent: object) -> Definition:
    """`agent`, if that is what it is."""
    if not isinstance(agent, Definition):
        raise TypeError(f"Expected an Agent, not {agent!r}.")
    return agent


def agents_in(root: Definition) -> Iterator[Definition]:
    """The agent and all below it, each once."""
    seen, unvisited = set(), [root]
    while unvisited:
        if (agent := unvisited.pop()) not in seen:
            seen.add(agent)
            yield agent
            unvisited += [offer.agent for offer in agent.tools if isinstance(offer, SubAgent)]
