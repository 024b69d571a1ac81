"""JSON as servers really write it, where any field may be absent or of the wrong type."""

import json
from typing import Any

import msgspec

from greenroom.effects._nesting import nests_deeper_than

MAX_DEPTH = 200
# Python can be set to refuse any integer of more digits.
_MAX_DIGITS = 640


def decode(text: str) -> object:
    """Parse `text`, allowing NaN, lone surrogates and huge numbers. Raises ValueError."""
    try:
        try:
            value = msgspec.json.decode(text)
        except ValueError:
            value = json.loads(text, strict=False, parse_int=_integer)
    except RecursionError:
        pass
    else:
        if not _too_deep(text, value):
            return value
    raise ValueError(f"nested more than {MAX_DEPTH} levels deep")


def encode(value: object) -> str:
    """What `decode` gave, as text again. A NaN stays one, for a strict reader to refuse."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def is_strict_object(text: str) -> bool:
    """Whether `text` is one whole JSON object that any server could read."""
    try:
        value = msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return False
    return isinstance(value, dict) and not _too_deep(text, value)


def as_object(value: object) -> dict[str, Any]:
    """`value` if it is an object, else an empty one."""
    return value if isinstance(value, dict) else {}


def as_objects(value: object) -> list[dict[str, Any]]:
    """The objects in a list. An object by itself counts as a list of one."""
    if isinstance(value, list):
        return [item for item in value if isinstance(item, dict)]
    return [value] if isinstance(value, dict) else []


def as_text(value: object) -> str:
    """`value` if it is a string, else an empty one."""
    return value if isinstance(value, str) else ""


def _integer(digits: str) -> int | float:
    return int(digits) if len(digits) <= _MAX_DIGITS else float(digits)


def _too_deep(text: str, value: object) -> bool:
    if len(text) <= 2 * MAX_DEPTH or text.count("{") + text.count("[") <= MAX_DEPTH:
        return False
    return nests_deeper_than(MAX_DEPTH, value)
