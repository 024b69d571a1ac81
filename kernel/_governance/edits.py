"""What an approver's edit of an effect means for the call that proposed it."""

from typing import Any

import msgspec

from greenroom.kernel._values.messages import ToolCall, parse_object


def arguments_behind(call: ToolCall, proposed_json: str, edited_json: str) -> str | None:
    """The arguments that would have led to the edited payload, or None if that cannot be told.

    It can if all that changed had been passed on from the call as it was: by name, or whole as the
    payload's `arguments`.
    """
    given, old, new = call.arguments, _members(proposed_json), _members(edited_json)
    changed = [name for name in old | new if old.get(name) != new.get(name)]
    if changed == ["arguments"] and old.get("arguments") == given:
        given = new.get("arguments", {})
    elif all(name in given and given[name] == old.get(name) for name in changed):
        given |= {name: new.get(name) for name in changed}
    else:
        return None
    return msgspec.json.encode(given).decode()


def _members(payload_json: str) -> dict[str, Any]:
    return parse_object(payload_json) or {}
