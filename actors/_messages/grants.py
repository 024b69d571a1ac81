"""Whom and what the host lets a model reach."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from greenroom.actors._agents.definition import Definition
from greenroom.actors._inputs import checked_label

Recipients: TypeAlias = Iterable[Definition | str] | Mapping[str, Definition | str]

_MOST_NAMES = 1000


def checked_recipients(option: str, recipients: Recipients) -> dict[str, Definition | str]:
    """The agent, or its name, by session id. In a list, a session has the name of its agent."""
    if isinstance(recipients, Mapping):
        pairs = list(recipients.items())
    else:
        listed = _checked_list(option, recipients)
        pairs = [(each.name if isinstance(each, Definition) else each, each) for each in listed]
    for _, agent in pairs:
        if not isinstance(agent, Definition | str):
            raise TypeError(f"{option}= takes agents or their names, not {agent!r}.")
    _checked_names(option, [id for id, _ in pairs])
    return dict(pairs)


def checked_topics(option: str, topics: Iterable[str]) -> list[str]:
    """The names of topics."""
    return _checked_names(option, _checked_list(option, topics))


def _checked_list(option: str, values: Iterable[Definition | str]) -> list[Definition | str]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TypeError(f'{option}= takes a list, as in {option}=["name"].')
    return list(values)


def _checked_names(option: str, names: Iterable[object]) -> list[str]:
    checked: dict[str, None] = {}  # A set that keeps its order.
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"{option}= takes names, not {name!r}.")
        if checked_label(option, name) in checked:
            raise ValueError(f"{option}= names {name!r} twice.")
        checked[name] = None
    if len(checked) > _MOST_NAMES:
        raise ValueError(f"{option}= has over {_MOST_NAMES:,} names, and all go into the prompt.")
    return list(checked)
