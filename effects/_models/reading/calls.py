"""A tool call as a provider wrote it, made into the kernel's."""

from collections.abc import Mapping

from greenroom.effects._models import lenient_json
from greenroom.effects._models.lenient_json import is_strict_object
from greenroom.kernel import ToolCall


def arguments_text(value: object) -> str:
    """Arguments as text, whether they came as text, as a value or not at all."""
    if value is None:
        return ""
    return value if isinstance(value, str) else lenient_json.encode(value)


def finished_call(
    name: str, arguments: str, *, provider_id: str, tool_names: Mapping[str, str], cut_off: bool
) -> ToolCall:
    """The call. If the model was `cut_off` in it, only whole arguments count as finished."""
    if not cut_off and arguments.strip() in ("", "null"):
        arguments = "{}"
    return ToolCall(
        name=tool_names.get(name, name),
        arguments_json=arguments,
        provider_id=provider_id,
        unfinished=cut_off and not is_strict_object(arguments),
    )
