"""Reasoning and signatures: where servers put them, and which they want back."""

from collections.abc import Iterable, Iterator
from io import StringIO
from typing import Any

import msgspec

from greenroom.effects._models import lenient_json
from greenroom.effects._models.lenient_json import as_object, as_objects, as_text
from greenroom.kernel import Opaque

# The kind of an opaque part is the field that it came in. These two hold plain text.
_TEXT_FIELDS = ("reasoning_content", "reasoning")
# The `extra_content` of a message's calls, by their position in it.
_CALL_EXTRAS = "tool_calls.extra_content"
# The types of OpenRouter's details that stream in fragments, and the field that grows.
_GROWING_FIELD = {"reasoning.text": "text", "reasoning.summary": "summary"}
_FIELDS = frozenset({*_TEXT_FIELDS, "reasoning_details", "extra_content"})
_LABELS = ("type", "index", "format", "id")


class _Detail:
    """One entry of `reasoning_details`."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields
        self._growing = _GROWING_FIELD.get(as_text(fields.get("type")), "")
        self._pieces = [as_text(fields.get(self._growing))]

    def absorb(self, fragment: dict[str, Any]) -> bool:
        """Add `fragment` if it continues this entry, and say whether it did."""
        text = as_text(fragment.get(self._growing))
        same = all(fragment.get(name) == self._fields.get(name) for name in ("type", "index"))
        signed = self._fields.get("signature") and (text or fragment.get("signature"))
        if not self._growing or not same or signed:
            return False
        self._pieces.append(text)
        self._fields |= {name: value for name, value in fragment.items() if value}
        return True

    def whole(self) -> dict[str, Any]:
        text = "".join(self._pieces)
        return self._fields | {self._growing: text} if self._growing and text else self._fields


class Reasoning:
    """Collects the opaque parts of one reply, in the order in which they began."""

    def __init__(self) -> None:
        self.characters = 0
        self._texts: dict[str, StringIO] = {}
        self._details: list[_Detail] = []
        self._has_content_field = False

    def add(self, delta: dict[str, Any], *, streamed: bool) -> None:
        """Keep whatever reasoning is in a delta or a whole message."""
        if _FIELDS.isdisjoint(delta):
            return
        for name in _TEXT_FIELDS:
            self.add_text(name, as_text(delta.get(name)))
        self._has_content_field |= isinstance(delta.get("reasoning_content"), str)
        for fragment in as_objects(delta.get("reasoning_details")):
            self._texts.setdefault("reasoning_details", StringIO())
            # A fragment's labels are repeated with every token, but kept only once.
            if streamed and self._details and self._details[-1].absorb(fragment):
                fragment = {name: value for name, value in fragment.items() if name not in _LABELS}
            else:
                self._details.append(_Detail(fragment))
            self.characters += len(lenient_json.encode(fragment))
        if extra := as_object(delta.get("extra_content")):
            self._texts.pop("extra_content", None)
            self.add_text("extra_content", lenient_json.encode(extra))

    def add_text(self, kind: str, text: str) -> None:
        """Extend the part of this kind."""
        if text:
            self._texts.setdefault(kind, StringIO()).write(text)
            self.characters += len(text)

    def parts(self, origin: str, call_extras: list[dict[str, Any]]) -> Iterator[Opaque]:
        """All that was kept. `call_extras` has the `extra_content` of each call, even if empty."""
        data = {kind: text.getvalue() for kind, text in self._texts.items()}
        if self._details:
            data["reasoning_details"] = lenient_json.encode([d.whole() for d in self._details])
        if call_extras and self._has_content_field:
            # DeepSeek wants the field back with the calls even if it was empty.
            data.setdefault("reasoning_content", "")
        if extras := {number: extra for number, extra in enumerate(call_extras) if extra}:
            data[_CALL_EXTRAS] = lenient_json.encode(extras)
        return (Opaque(origin=origin, kind=kind, data=text) for kind, text in data.items())


def fields_to_return(parts: Iterable[Opaque]) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """The fields that a server needs back on its message, and on its calls by their position.

    DeepSeek and Kimi refuse a history without their `reasoning_content`, Gemini without the
    signatures in `extra_content`, and OpenRouter without signed or encrypted `reasoning_details`.
    Nobody is known to need the rest, and strict servers refuse fields that they do not expect.
    """
    stored = {part.kind: part.data for part in parts}
    fields: dict[str, Any] = {}
    if "reasoning_content" in stored:
        fields["reasoning_content"] = stored["reasoning_content"]
    details = as_objects(_decode(stored.get("reasoning_details")))
    if any(detail.get("signature") or detail.get("data") for detail in details):
        fields["reasoning_details"] = details
    if extra := _decode(stored.get("extra_content")):
        fields["extra_content"] = extra
    extras = as_object(_decode(stored.get(_CALL_EXTRAS)))
    return fields, {number: {"extra_content": extra} for number, extra in extras.items()}


def stand_ins(origin: str) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """What a server demands in those places even where another model made the calls."""
    if "//api.deepseek.com" in origin:
        return {"reasoning_content": ""}, {}
    if "//generativelanguage.googleapis.com" in origin:
        signature = {"thought_signature": "skip_thought_signature_validator"}
        return {}, {"0": {"extra_content": {"google": signature}}}
    return {}, {}


def _decode(data: str | None) -> object:
    try:
        return msgspec.json.decode(data) if data else None
    except (ValueError, RecursionError):
        return None
