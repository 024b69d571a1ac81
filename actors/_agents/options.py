"""Checks on each option of an agent by itself."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from greenroom.actors._agents.offers import Handoff, SubAgent
from greenroom.effects._harness.executor import EffectExecutor
from greenroom.effects._hooks import Hooks
from greenroom.effects._skills import Skill
from greenroom.effects._tools.contract import Tool, to_tool
from greenroom.effects._tools.output_type import OutputType
from greenroom.kernel import Limits

if TYPE_CHECKING:
    from greenroom.actors._agents.definition import Definition

T = TypeVar("T")


def checked_hooks(hooks: Hooks | Iterable[Hooks]) -> tuple[Hooks, ...]:
    """One `Hooks` or several."""
    listed = tuple(hooks) if isinstance(hooks, Iterable) else (hooks,)
    if not all(isinstance(each, Hooks) for each in listed):
        raise TypeError("hooks takes a Hooks or a list of them, as in Hooks(before_tool=check).")
    return listed


def checked_option(name: str, value: T, kind: type, example: str) -> T:
    """`value`, if it is of this kind."""
    if not isinstance(value, kind):
        raise TypeError(f"{name}={value!r}: give a {kind.__name__}, as in {example}.")
    return value


def checked_skills(skills: Iterable[Skill]) -> tuple[Skill, ...]:
    """Skills, each with a name of its own."""
    listed = tuple(skills) if isinstance(skills, Iterable) else (None,)
    if not all(isinstance(skill, Skill) for skill in listed):
        raise TypeError('skills must be a list of skills, as in skills=load_skills("skills").')
    names = [skill.name for skill in listed]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"Two skills are named {twice[0]!r}. Rename one, or leave it out.")
    return listed


def checked_handoffs(handoffs: Iterable["Definition | Handoff | str"]) -> tuple[Handoff, ...]:
    """Each agent or name as a `Handoff`."""
    if not isinstance(handoffs, Iterable) or isinstance(handoffs, str):
        raise TypeError("handoffs must be a list, as in handoffs=[billing].")
    return tuple(each if isinstance(each, Handoff) else Handoff(each) for each in handoffs)


def checked_limits(limits: object) -> Limits:
    """`limits`, if that is what it is."""
    if not isinstance(limits, Limits):
        raise TypeError(f"limits={limits!r}: give a Limits, such as Limits(turns=10).")
    return limits


def output_of(output_type: Any) -> OutputType | None:
    """None for plain text."""
    if output_type is str:
        return None
    return output_type if isinstance(output_type, OutputType) else OutputType(output_type)


def _offers_of(value: object) -> tuple[Tool | SubAgent, ...]:
    if isinstance(value, EffectExecutor):
        return value.tools
    if hasattr(value, "as_tool") and not callable(value):
        name = getattr(value, "name", "agent")
        raise TypeError(f"To use agent {name!r} as a tool, give {name}.as_tool().")
    return (value if isinstance(value, SubAgent) else to_tool(value),)  # type: ignore[arg-type]


def checked_tools(tools: Iterable[object]) -> tuple[Tool | SubAgent, ...]:
    """The tools of functions, sub-agents and executors, each with a name of its own."""
    by_name: dict[str, Tool | SubAgent] = {}
    for offer in (offer for value in tools for offer in _offers_of(value)):
        if offer.name in by_name:
            raise ValueError(
                f"Two tools are named {offer.name!r}. Rename one with tool(name=...), "
                "as_tool(name=...) or an executor's prefix=."
            )
        by_name[offer.name] = offer
    return tuple(by_name.values())
