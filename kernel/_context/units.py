"""Units: the runs of messages that stay in a prompt, or leave it, together."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from greenroom.kernel._values.history import Entry
from greenroom.kernel._values.messages import Message, estimate_tokens

Unit: TypeAlias = list[Entry]


def units_of(entries: Iterable[Entry], task_position: int | None) -> list[Unit]:
    """Each is a user message if there is one, a reply, its results, and a plain answer to those.

    The task is a unit by itself, since it stays when the first steps towards it go.
    """
    units: list[Unit] = []
    for entry in entries:
        last = units[-1][-1] if units else None
        if last and last.position != task_position and _continues(last.message, entry.message):
            units[-1].append(entry)
        else:
            units.append([entry])
    return units


def _continues(last: Message, message: Message) -> bool:
    if message.role == "assistant":
        return last.role == "user" or (last.role == "tool" and not message.calls)
    return message.role == "tool"


def flattened(units: Iterable[Unit]) -> list[Entry]:
    """The entries of some units."""
    return [entry for unit in units for entry in unit]


def tokens_in(entries: Sequence[Entry]) -> int:
    """The estimated size of some entries."""
    return sum(estimate_tokens(entry.message) for entry in entries)
