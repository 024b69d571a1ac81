"""Other agents as an agent's tools: those that work for it, and those that take over from it."""

from typing import TYPE_CHECKING, Literal

from attrs import field, frozen

from greenroom.actors._inputs import checked_text
from greenroom.effects._tool_names import TOOL_NAME
from greenroom.kernel import ChildTerms, HandoffTerms, ToolSpec

if TYPE_CHECKING:
    from greenroom.actors._agents.definition import Definition

_TASK_SCHEMA = (
    '{"type":"object","properties":{"task":{"type":"string","description":'
    '"What to do, with all that is needed to do it."}},"required":["task"]}'
)
_REASON_SCHEMA = (
    '{"type":"object","properties":{"reason":{"type":"string","description":'
    '"Why, and what the next agent should know."}}}'
)


def checked_name(name: object) -> str:
    """That of an agent, a tool or a batch."""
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


def sub_agent_spec(name: str, description: str, terms: ChildTerms, mounted: bool) -> ToolSpec:
    """The tool that gives a sub-agent its task."""
    if not isinstance(mounted, bool):
        raise ValueError(f"mounted={mounted!r}: give True or False.")
    return ToolSpec(
        name=checked_name(name),
        description=checked_text("description", description),
        schema_json=_TASK_SCHEMA,
        sub_agent=True,
        child=terms,
        mounted=mounted,
    )


@frozen(eq=False, init=False)
class Handoff:
    """An agent that the conversation may be passed to, with the tool `transfer_to_NAME`.

    To pass it back to an agent that cannot be defined first, give that agent's name.

    Args:
        description: Tells the model when to.
        history: The next agent is shown "all" of the conversation, only its "text" without calls
            and results, or only the "task". `Session.history` keeps all of it regardless.
    """

    agent: "Definition | str"
    spec: ToolSpec = field(repr=False)

    def __init__(
        self,
        agent: "Definition | str",
        *,
        description: str | None = None,
        history: Literal["all", "text", "task"] = "all",
    ) -> None:
        if not isinstance(agent, str) and not hasattr(agent, "handoffs"):
            raise TypeError(f"A handoff goes to an Agent or an agent's name, not {agent!r}.")
        name = checked_name(agent if isinstance(agent, str) else agent.name)
        if description is None:
            description = f"Pass the conversation to the {name} agent, which answers from then on."
        spec = ToolSpec(
            name=checked_name(f"transfer_to_{name}"),
            description=checked_text("description", description),
            schema_json=_REASON_SCHEMA,
            handoff=HandoffTerms(name, history),
        )
        self.__attrs_init__(agent, spec)
