"""Nodes from plain data, as a file or a model gives them. A mistake is a ValueError."""

from collections.abc import Callable, Collection, Mapping
from enum import StrEnum
from typing import Any, TypeVar, get_args

import msgspec
from attrs import evolve, fields

from greenroom.kernel._values.budgets import Limits
from greenroom.kernel._values.children import (
    EMPTY_FILTER,
    ROLES,
    ChildRole,
    ChildTerms,
    Inheritance,
    Isolation,
    OnFailure,
)
from greenroom.kernel._values.messages import clean_text, parse_object
from greenroom.kernel._workflows.graph import edges_of, hint
from greenroom.kernel._workflows.nodes import MAX_NODES, Branch, DepPolicy, Node, NodeKind

Choice = TypeVar("Choice", bound=StrEnum)


def read_nodes(entries: object, allowed: Collection[str] | None = None) -> tuple[Node, ...]:
    """The nodes in a list of objects. Only `allowed` keys may be set."""
    if not isinstance(entries, list):
        raise ValueError("nodes must be a list, in which each node has a name and an agent.")
    return tuple(read_node(entry, allowed, number) for number, entry in enumerate(entries, 1))


def read_node(entry: object, allowed: Collection[str] | None = None, number: int = 1) -> Node:
    """One node. A key whose value is None counts as left out."""
    if not isinstance(entry, dict) or not isinstance(name := entry.get("name"), str):
        raise ValueError(f"Node number {number} needs a name, as text, beside its other keys.")
    values: dict[str, Any] = {}
    known = _READERS if allowed is None else allowed
    for key, value in entry.items():
        if key not in known:
            raise ValueError(f"Node {name!r} has an unknown key {key!r}. {hint(key, known)}")
        try:
            if value is not None:
                values[key] = _READERS[key](value)
        except (TypeError, ValueError) as error:
            raise ValueError(f"Node {name!r} has a bad {key}: {error}") from None
    if isinstance(values.get("over"), tuple):
        values["items"] = values.pop("over")
    values["function"] = values.pop("reducer", "")
    if values.get("kind") is NodeKind.TOURNAMENT:
        if "entrants" in values:
            values.setdefault("entrant", values.get("agent", ""))
        else:  # Entries that failed leave it, and the rest compete.
            values.setdefault("dep_policy", DepPolicy.ACCEPT_PARTIAL)
    terms = {key: values.pop(key) for key in _TERMS if key in values}
    if "retries" in terms and "on_failure" not in terms:
        raise ValueError(f'Node {name!r} has retries, so set its on_failure to "retry" too.')
    try:
        return Node(**values, terms=_terms(**terms)) if terms else Node(**values)
    except ValueError as error:
        raise ValueError(f"Node {name!r} has a bad option: {error}") from None


def _terms(role: ChildRole = "custom", trust: str = "trusted", **given: Any) -> ChildTerms:
    isolation, inherits = ROLES[role]
    quarantined = trust == "quarantined"
    usual = ChildTerms(isolation="read_only" if quarantined else isolation, inherits=inherits)
    return evolve(usual, quarantined=quarantined, **given)


def read_submission(arguments_json: str, agents: Collection[str]) -> tuple[Node, ...]:
    """The nodes that a model wrote, if they are a graph and run only these `agents`."""
    nodes = read_nodes((parse_object(arguments_json) or {}).get("nodes"), _FOR_MODELS)
    for node in nodes:
        if node.kind is NodeKind.REDUCE:
            raise ValueError(f"Node {node.name!r} is a reduce node, which only a program can add.")
    edges_of(nodes)
    check_agents(nodes, agents)
    return nodes


def check_agents(nodes: Collection[Node], agents: Collection[str]) -> None:
    """Raise ValueError if a node runs any other agent."""
    for node in nodes:
        for agent in filter(None, (node.agent, node.entrant)):
            if agent not in agents:
                raise ValueError(
                    f"Node {node.name!r} runs the agent {agent!r}, which is not among those given. "
                    + hint(agent, agents)
                )


def _text(value: object) -> str:
    if not isinstance(value, str):
        is_placeholder = isinstance(value, dict) and list(value.values()) == [None]
        advice = "quotes around a text that starts with a brace" if is_placeholder else "text"
        raise TypeError(f"it is {repr(value)[:60]}. Give {advice}.")
    return clean_text(value)


def _texts(value: object) -> tuple[str, ...]:
    return tuple(map(_text, value if isinstance(value, list | tuple) else [value]))


def _filter(value: object) -> tuple[str, ...]:
    if not (names := _texts(value)):
        raise ValueError(f"it is empty: {EMPTY_FILTER}")
    return names


def _word(*words: str) -> Callable[[object], str]:
    def read(value: object) -> str:
        if (word := _text(value)) not in words:
            raise ValueError(f"it is {word[:60]!r}. {hint(word, words)}")
        return word

    return read


def _member(kind: type[Choice]) -> Callable[[object], Choice]:
    word = _word(*(each.value for each in kind))
    return lambda value: kind(word(value))


def _count(value: object) -> int:
    if type(value) is not int:
        raise TypeError(f"it is {repr(value)[:60]}. Give a whole number, without quotes.")
    return value


def _over(value: object) -> str | tuple[str, ...]:
    if isinstance(value, str):
        return value.removeprefix("{").removesuffix("}")
    if not isinstance(value, list | tuple | range):
        raise TypeError(f'it is {repr(value)[:60]}. Give a list, the name of a node, or "input".')
    if value[MAX_NODES:]:
        raise ValueError(f"it has over {MAX_NODES:,} items. For so many, use runtime.map.")
    return tuple(
        _text(item) if isinstance(item, str) else msgspec.json.encode(item).decode()
        for item in value
    )


def _branches(value: object) -> tuple[Branch, ...]:
    if not isinstance(value, Mapping):
        raise TypeError("give each label with the nodes that it leads to.")
    return tuple(
        Branch(_text(label), () if nodes is None else _texts(nodes))
        for label, nodes in value.items()
    )


def read_limits(value: object) -> Limits:
    """Limits, from an object with the keys of `Limits`."""
    if isinstance(value, Limits):
        return value
    if not isinstance(value, dict):
        raise ValueError("give limits by name, such as turns or tokens.")
    known = [each.name for each in fields(Limits)]
    for key in value:
        if key not in known:
            raise ValueError(f"there is no limit {key!r}. {hint(key, known)}")
    return Limits(**value)


Readers = dict[str, Callable[[object], object]]

_FOR_MODELS: Readers = {
    "name": _text,
    "kind": _member(NodeKind),
    "agent": _text,
    "task": _text,
    "depends_on": _texts,
    "dep_policy": _member(DepPolicy),
    "over": _over,
    "max_iters": _count,
    "until": _text,
    "branches": _branches,
    "entrants": _texts,
    "entrant": _text,
}
_TERMS: Readers = {
    "role": _word(*ROLES),
    "isolation": _word(*get_args(Isolation)),
    "inherits": _word(*get_args(Inheritance)),
    "allowed_tools": _filter,
    "allowed_kinds": _filter,
    "limits": read_limits,
    "on_failure": _word(*get_args(OnFailure)),
    "retries": _count,
    "trust": _word("trusted", "quarantined"),
}
_READERS: Readers = _FOR_MODELS | _TERMS | {"reducer": _text}
