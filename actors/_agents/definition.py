"""An agent as a frozen definition."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

from attrs import field, frozen

from greenroom.actors._inputs import checked_text
from greenroom.effects._harness.executor import EffectExecutor
from greenroom.effects._harness.settings import Harness
from greenroom.effects._hooks import Hooks
from greenroom.effects._models.model import Model
from greenroom.effects._models.names import check_model_name
from greenroom.effects._tools.context import Context
from greenroom.effects._tools.contract import TOOL_NAME, Tool, to_tool
from greenroom.effects._tools.output_type import OutputType
from greenroom.kernel import Limits, ToolSpec

if TYPE_CHECKING:
    import typing_extensions

    # The default lets a bare `Definition` mean any agent.
    Output = typing_extensions.TypeVar("Output", covariant=True, default=Any)
else:
    Output = TypeVar("Output", covariant=True)

Models: TypeAlias = str | Model | Sequence[str | Model]
Instructions: TypeAlias = str | Callable[[Context[Any]], str | Awaitable[str]]
Offers: TypeAlias = Iterable["Callable[..., Any] | SubAgent | EffectExecutor"]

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


def _checked_models(models: object) -> tuple[str | Model, ...]:
    listed = models if isinstance(models, list | tuple) else [models]
    if not listed:
        raise ValueError("The list of models is empty. Give the first choice, then its fallbacks.")
    return tuple(map(checked_model, listed))


def _checked_hooks(hooks: Hooks | Iterable[Hooks]) -> tuple[Hooks, ...]:
    listed = tuple(hooks) if isinstance(hooks, Iterable) else (hooks,)
    if not all(isinstance(each, Hooks) for each in listed):
        raise TypeError("hooks takes a Hooks or a list of them, as in Hooks(before_tool=check).")
    return listed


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


def _offers_of(value: object) -> tuple[Tool | SubAgent, ...]:
    if isinstance(value, EffectExecutor):
        return value.tools
    if isinstance(value, Definition):
        raise TypeError(f"To use agent {value.name!r} as a tool, give {value.name}.as_tool().")
    return (value if isinstance(value, SubAgent) else to_tool(value),)  # type: ignore[arg-type]


def _checked_tools(tools: Iterable[object]) -> tuple[Tool | SubAgent, ...]:
    by_name: dict[str, Tool | SubAgent] = {}
    for offer in (offer for value in tools for offer in _offers_of(value)):
        if offer.name in by_name:
            raise ValueError(
                f"Two tools are named {offer.name!r}. Rename one with tool(name=...), "
                "as_tool(name=...) or an executor's prefix=."
            )
        by_name[offer.name] = offer
    return tuple(by_name.values())


@frozen(eq=False, init=False)
class Definition(Generic[Output]):
    """Its models, instructions, tools and limits. It holds no conversation."""

    models: tuple[str | Model, ...]
    name: str
    instructions: Instructions = field(repr=False)
    tools: tuple[Tool | SubAgent, ...] = field(repr=False)
    limits: Limits = field(repr=False)
    hooks: tuple[Hooks, ...] = field(repr=False)
    harness: Harness | None = field(repr=False)
    _output: OutputType | None = field(repr=False)
    _executors: tuple[EffectExecutor, ...] = field(repr=False)

    def __init__(
        self,
        model: Models,
        *,
        name: str = "agent",
        instructions: Instructions = "",
        tools: Offers = (),
        limits: Limits = Limits(),
        output_type: Any = str,
        hooks: Hooks | Iterable[Hooks] = (),
        harness: Harness | None = None,
    ) -> None:
        if not isinstance(tools, Iterable) or isinstance(tools, str):
            raise TypeError("tools must be a list, as in tools=[find_order].")
        if not isinstance(harness, Harness | None):
            raise TypeError(f"harness={harness!r}: give a Harness, as in Harness(redact=[token]).")
        listed = list(tools)
        self.__attrs_init__(
            _checked_models(model),
            _checked_name(name),
            instructions if callable(instructions) else checked_text("instructions", instructions),
            _checked_tools(listed),
            checked_limits(limits),
            _checked_hooks(hooks),
            harness,
            None if output_type is str else OutputType(output_type),
            tuple(each for each in listed if isinstance(each, EffectExecutor)),
        )

    @property
    def model(self) -> str | Model:
        """The first of its `models`."""
        return self.models[0]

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


def checked_agent(agent: Definition[Output]) -> Definition[Output]:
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
