"""Agents and functions under the names by which nodes know them."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from greenroom.actors._agents.definition import Definition, checked_agent
from greenroom.effects._tools.callables import name_of

T = TypeVar("T")

Agents = dict[str, Definition]
Functions = dict[str, Callable[..., Any]]


def agents_by_name(agents: Iterable[Definition] | Mapping[str, Definition]) -> Agents:
    """Agents under their own names, or those of a mapping."""
    by_name = _by_name("agents", agents, lambda agent: checked_agent(agent).name)
    return {name: checked_agent(agent) for name, agent in by_name.items()}


def functions_by_name(
    functions: Iterable[Callable[..., Any]] | Mapping[str, Callable[..., Any]],
) -> Functions:
    """Functions under their own names, or those of a mapping."""
    by_name = _by_name("reducers", functions, name_of)
    if not all(map(callable, by_name.values())):
        raise TypeError("reducers must be functions.")
    return by_name


def _by_name(
    option: str, values: Iterable[T] | Mapping[str, T], name: Callable[[T], str]
) -> dict[str, T]:
    if isinstance(values, Mapping):
        return dict(values)
    if not isinstance(values, Iterable) or isinstance(values, str):
        raise TypeError(f"{option} must be a list, or a dict by name.")
    by_name: dict[str, T] = {}
    for value in values:
        if by_name.setdefault(name(value), value) is not value:
            raise ValueError(f"Two {option} are named {name(value)!r}. Give each its own name.")
    return by_name
