"""The body of a request."""

from collections.abc import Mapping
from typing import Any

import msgspec


def json_array(items: list[bytes]) -> msgspec.Raw:
    """An array of items that are already JSON."""
    return msgspec.Raw(b"[%b]" % b",".join(items))


def merged(fields: Mapping[str, Any], extra: Mapping[str, Any]) -> dict[str, Any]:
    """`extra` laid over `fields`, object by object, without the fields that end up as None."""
    result = {**fields, **extra}
    for name, value in extra.items():
        if isinstance(value, dict) and isinstance(fields.get(name), dict):
            result[name] = merged(fields[name], value)
    return {name: value for name, value in result.items() if value is not None}
