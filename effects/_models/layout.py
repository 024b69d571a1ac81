"""The order in which a model wrote its reasoning, text and calls.

A message keeps the three apart, but a provider wants them back as it sent them. So a reply also
stores its layout, as one more opaque part. It holds no text, which the host may yet replace.
"""

from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias

import msgspec
from attrs import field, frozen

from greenroom.effects._models.lenient_json import is_strict_object
from greenroom.kernel import Message, Opaque, ToolCall
from greenroom.kernel._values.messages import clean_text

LAYOUT = "layout"


@frozen
class Slot:
    """The place of one part. `id` and `phase` are the provider's own labels for it."""

    holds: Literal["reasoning", "text", "call"]
    characters: int = 0
    id: str = field(default="", converter=clean_text)
    phase: str = field(default="", converter=clean_text)


Part: TypeAlias = Opaque | str | ToolCall


def with_layout(
    reasoning: Sequence[Opaque], slots: Sequence[Slot], origin: str
) -> tuple[Opaque, ...]:
    """The opaque parts of a reply: its reasoning, then its layout if that matters."""
    if not reasoning and not any(slot.phase for slot in slots):
        return ()
    data = msgspec.json.encode(slots).decode()
    return (*reasoning, Opaque(origin=origin, kind=LAYOUT, data=data))


def in_written_order(
    message: Message, reasoning: Iterable[Opaque | None], origin: str
) -> list[tuple[Slot, Part]]:
    """The parts of `message` that can be sent. `reasoning` has None for a part to leave out.

    Blank text is left out, and so is reasoning that led to nothing: providers refuse both.
    """
    thoughts, calls, text = iter(reasoning), iter(message.calls), message.text
    placed: list[tuple[Slot, Part | None]] = []
    slots = _stored_slots(message, origin)
    texts_left = sum(slot.holds == "text" for slot in slots)
    for slot in slots:
        if slot.holds == "text":
            texts_left -= 1
            cut = slot.characters if texts_left else len(text)
            placed.append((slot, text[:cut]))
            text = text[cut:]
        else:
            placed.append((slot, next(calls if slot.holds == "call" else thoughts, None)))
    placed += [(Slot("reasoning"), thought) for thought in thoughts]
    placed += [(Slot("text"), text), *((Slot("call"), call) for call in calls)]

    parts = [(slot, part) for slot, part in placed if part is not None and _can_be_sent(part)]
    while parts and isinstance(parts[-1][1], Opaque):
        parts.pop()
    return parts


def _stored_slots(message: Message, origin: str) -> list[Slot]:
    for part in message.opaque:
        if (part.origin, part.kind) == (origin, LAYOUT):
            return msgspec.json.decode(part.data, type=list[Slot])
    return []


def _can_be_sent(part: Part) -> bool:
    if isinstance(part, Opaque):
        return is_strict_object(part.data)
    return isinstance(part, ToolCall) or bool(part.strip())
