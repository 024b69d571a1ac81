"""When the schema of an answer goes in OpenAI's own field for it, besides the instructions."""

import re
from functools import lru_cache
from typing import Any

import msgspec

from greenroom.kernel._values.messages import parse_object

_TOO_OLD = re.compile(r"(ft:)?(gpt-3|gpt-4($|-)|gpt-4o-2024-05|chatgpt-|o1-(mini|preview))")


def openai_output_format(
    schema_json: str | None, *, wanted: bool | None, model: str, own_server: bool
) -> dict[str, Any] | None:
    """The fields of a `json_schema` format, if it is `wanted` or is sure to be accepted.

    Other servers refuse it, or force every reply into it so that no tool can be called.
    """
    if schema_json is None:
        return None
    if wanted is None:
        wanted = own_server and not _TOO_OLD.match(model) and _is_accepted(schema_json)
    if not wanted:
        return None
    return {"name": "output", "schema": msgspec.Raw(schema_json), "strict": False}


@lru_cache(maxsize=256)
def _is_accepted(schema_json: str) -> bool:
    schema = parse_object(schema_json) or {}
    if schema.get("type") != "object" or "properties" not in schema:
        return False
    if schema.keys() & {"allOf", "anyOf", "oneOf", "enum", "not"}:
        return False
    return not _has_array_without_items(schema)


def _has_array_without_items(value: object) -> bool:
    if isinstance(value, dict):
        if value.get("type") == "array" and not isinstance(value.get("items"), dict):
            return True
        value = list(value.values())
    return isinstance(value, list) and any(map(_has_array_without_items, value))
