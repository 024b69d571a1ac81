"""Shorter stand-ins for messages. Each says how to read the original."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import msgspec
from attrs import evolve

from greenroom.kernel._values.attachments import Attachments
from greenroom.kernel._values.history import Entry
from greenroom.kernel._values.messages import ToolCall, estimate_tokens
from greenroom.kernel._values.text import CHARACTERS_PER_TOKEN, first_bytes, one_line, size_in_bytes
from greenroom.kernel._values.tools import ToolSpec

READ_RESULT = ToolSpec(
    name="read_result",
    description="Read part of a result or message that was cut short.",
    schema_json='{"type":"object","properties":{"call_id":{"type":"string"},'
    '"offset":{"type":"integer","default":0},"max_bytes":{"type":"integer","default":4000}},'
    '"required":["call_id"]}',
    capability="tool.execute.read_result",
    meta=True,
)

_SMALL_RESULT_TOKENS = 200
_LARGE_RESULT_TOKENS = 2000
_PROJECTED_BYTES = 160
_SHORTEST_NARRATION = 40
_POINTER_BYTES = 120
_KEYS_OUTLINED = 12


def snipped(entry: Entry, most_tokens: int) -> Entry:
    """Plain text that is over `most_tokens`, as an equal head and tail."""
    message = entry.message
    if message.role == "tool" or message.calls or estimate_tokens(message) <= most_tokens:
        return entry
    return _ends_of(entry, most_tokens // 2, most_tokens // 2)


def excerpted(entry: Entry) -> Entry:
    """A result as its head and tail, or if it is large and JSON as an outline."""
    tokens = estimate_tokens(entry.message)
    if entry.message.role != "tool" or tokens < _SMALL_RESULT_TOKENS:
        return entry
    if tokens <= _LARGE_RESULT_TOKENS:
        return _ends_of(entry, 150, 50)
    if outline := _outline(entry.message.text):
        return _with_text(entry, f"{outline}\n{_pointer(entry)}")
    return _ends_of(entry, 30, 10)


def projected(entry: Entry) -> Entry:
    """A result as its first line or so."""
    if entry.message.role != "tool":
        return entry
    head = first_bytes(entry.message.text, _PROJECTED_BYTES)
    return _with_text(entry, f"{head}\n{_pointer(entry)}")


def without_narration(entry: Entry) -> Entry:
    """A reply with calls, less what the model said beside them."""
    message = entry.message
    if not message.calls or len(message.text) < _SHORTEST_NARRATION:
        return entry
    return _with_text(entry, "[Narration left out.]")


def without_long_arguments(entry: Entry) -> Entry:
    """A reply with only the start of its calls' long arguments, so that it is seen to have run."""
    calls = tuple(map(_with_short_arguments, entry.message.calls))
    if calls == entry.message.calls:
        return entry
    return Entry(entry.position, evolve(entry.message, calls=calls), shortened=True)


def _with_short_arguments(call: ToolCall) -> ToolCall:
    if len(call.arguments_json) < _SMALL_RESULT_TOKENS * CHARACTERS_PER_TOKEN:
        return call
    start = {"cut_short_for_room": call.arguments_json[:_PROJECTED_BYTES]}
    return evolve(call, arguments_json=msgspec.json.encode(start).decode())


def capped(results: Sequence[Entry], *, each: int, together: int, preview: int) -> list[Entry]:
    """The results of a turn, with a preview of any that is over `each` or its share of `together`.

    Those three are bytes. A protected result may take twice `together`, whatever the others do.
    """
    sizes = [_weight(entry) for entry in results]
    shown, room = list(results), together
    for done, index in enumerate(sorted(range(len(results)), key=sizes.__getitem__)):
        entry, share = results[index], min(each, room // (len(results) - done))
        if sizes[index] > (2 * together if is_protected(entry) else share):
            shown[index] = _previewed(entry, max(0, min(preview, share - _POINTER_BYTES)))
        room = max(0, room - min(share, _weight(shown[index])))
    return shown


def is_protected(entry: Entry) -> bool:
    """Whether its tool asked that it survive compaction."""
    attachments = entry.message.attachments
    return attachments is not None and attachments.protected


def _weight(entry: Entry) -> int:
    message = entry.message
    # A page is cut to size in bytes, and a preview of it would send the model round in circles.
    counted = 0 if message.tool == READ_RESULT.name else message.tokens or 0
    return max(size_in_bytes(message.text), CHARACTERS_PER_TOKEN * counted)


def _previewed(entry: Entry, count: int) -> Entry:
    text = entry.message.text
    head = first_bytes(text, count)
    rest = f'read_result(call_id="call_{entry.position}", offset={size_in_bytes(head)})'
    preview = f"{head}\n[Cut short: it has {size_in_bytes(text):,} bytes. {rest} reads on.]"
    shown = _with_text(entry, preview, keep_images=True)
    return shown if len(preview) < len(text) else entry


def _pointer(entry: Entry) -> str:
    return f'[Cut short. read_result(call_id="call_{entry.position}") reads it all.]'


def _ends_of(entry: Entry, head_tokens: int, tail_tokens: int) -> Entry:
    text = entry.message.text
    per_token = len(text) / entry.message.tokens if entry.message.tokens else CHARACTERS_PER_TOKEN
    head, tail = int(head_tokens * per_token), int(tail_tokens * per_token)
    if head + tail >= len(text):
        return _with_text(entry, f"{text}\n[Its images are left out.]")
    return _with_text(entry, f"{text[:head]}\n{_pointer(entry)}\n{text[len(text) - tail :]}")


def _with_text(entry: Entry, text: str, *, keep_images: bool = False) -> Entry:
    """The entry with this text, unless that would save nothing."""
    message = entry.message
    tokens = message.tokens and 1 + message.tokens * len(text) // max(1, len(message.text))
    shorter = evolve(
        message,
        text=text,
        tokens=tokens,
        images=message.images if keep_images else (),
        # A stand-in is part of every checkpoint, and the original has what is for the host.
        attachments=Attachments(protected=True) if is_protected(entry) else None,
    )
    if estimate_tokens(shorter) >= estimate_tokens(message):
        return entry
    return Entry(entry.position, shorter, shortened=True)


def _outline(text: str) -> str | None:
    try:
        value = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return None
    return f"JSON: {_shape(value, 2)}"[:600] if isinstance(value, dict | list) else None


def _shape(value: Any, levels: int) -> str:
    if isinstance(value, list):
        return f"[{len(value)} of {_shape(value[0], levels - 1)}]" if value and levels else "[…]"
    if not isinstance(value, dict):
        return one_line(repr(value), 30)
    if not levels:
        return "{…}"
    members = islice(value.items(), _KEYS_OUTLINED)
    return "{" + ", ".join(f"{one_line(k, 30)}: {_shape(v, levels - 1)}" for k, v in members) + "}"
