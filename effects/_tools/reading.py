"""From the text that a model wrote to a JSON object of bounded size."""

import re
from typing import Any

import msgspec

from greenroom.effects._tools.faults import Mismatch, mismatch, wrong_type

MAX_ARGUMENT_BYTES = 1024 * 1024
MAX_DEPTH = 64
MAX_INTEGER_DIGITS = 100
# Each value is validated on the event loop. No model can write this many in one reply.
MAX_VALUES = 100_000

_INTEGER_BOUND = 10**MAX_INTEGER_DIGITS
_TOO_DEEP = f"Nested more than {MAX_DEPTH} levels deep"

# A text this short can break no limit.
_SHORT = min(MAX_INTEGER_DIGITS, 2 * MAX_DEPTH)

_decode = msgspec.json.Decoder().decode


def read_object(text: str) -> dict[str, Any]:
    """The JSON object in `text`; an empty one if it is blank. Raises Mismatch."""
    if (not text or text.isspace()) and not _is_oversize(text):
        return {}
    value = read_value(text)
    if not isinstance(value, dict):
        raise wrong_type("object", value)
    return value


def read_value(text: str) -> Any:
    """The JSON value in `text`. Raises Mismatch."""
    is_long = len(text) > _SHORT
    if is_long and _is_oversize(text):
        raise mismatch(f"Larger than the limit of {MAX_ARGUMENT_BYTES} bytes")
    try:
        value = _decode(text)
    except RecursionError:
        raise mismatch(_TOO_DEEP) from None
    except UnicodeError:
        raise mismatch("Not valid JSON: it holds an unpaired surrogate") from None
    except msgspec.DecodeError as error:
        # msgspec can report half of a surrogate pair as truncated input.
        has_surrogates = re.search(r"\\u[dD][89a-fA-F]", text)
        hint = "; check that surrogate escapes come in pairs" if has_surrogates else ""
        raise mismatch(f"Not valid JSON: {error}{hint}") from None
    if is_long and isinstance(value, dict | list) and _measure(value, depth=1) > MAX_VALUES:
        raise mismatch(f"Holds more than the limit of {MAX_VALUES} values")
    return value


def canonical_json(text: str) -> str:
    """The object in `text`, written so that every reader finds the same values in it."""
    return msgspec.json.encode(read_object(text)).decode()


def _is_oversize(text: str) -> bool:
    return len(text[: MAX_ARGUMENT_BYTES + 1].encode(errors="replace")) > MAX_ARGUMENT_BYTES


def _measure(container: dict[str, Any] | list[Any], depth: int) -> int:
    """How many values it holds in all. Raises Mismatch for one that is too deep or too large."""
    if depth > MAX_DEPTH:
        raise mismatch(_TOO_DEEP)
    count = len(container)
    for key, value in container.items() if isinstance(container, dict) else enumerate(container):
        kind = type(value)
        try:
            if kind is int and abs(value) >= _INTEGER_BOUND:
                raise mismatch(f"An integer may have at most {MAX_INTEGER_DIGITS} digits")
            if kind is dict or kind is list:
                count += _measure(value, depth + 1)
        except Mismatch as error:
            raise Mismatch(error.under(key)) from None
    return count
