"""How a model is asked to answer."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias, get_args

import msgspec
from attrs import field, frozen

from greenroom.effects._tool_names import TOOL_NAME
from greenroom.kernel._values import checks

Effort: TypeAlias = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]

_HEADER_NAME = re.compile(r"[A-Za-z0-9_-]+")
_HEADER_VALUE = re.compile(r"[!-~]([ -~]*[!-~])?")
_FRAMING_HEADERS = ("content-length", "host", "transfer-encoding")
_OWN_FIELDS = ("input", "instructions", "messages", "model", "system", "tool_choice", "tools")


def _stop_sequences(value: str | Iterable[str]) -> tuple[str, ...]:
    texts = tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)
    if not all(isinstance(text, str) and text for text in texts):
        raise ValueError(f"ModelSettings(stop={value!r}): give a list of texts, none empty.")
    return texts


def _body_fields(value: Mapping[str, Any]) -> Mapping[str, Any]:
    try:
        copy: dict[str, Any] = msgspec.json.decode(json.dumps({**value}))
    except (TypeError, ValueError, RecursionError):
        raise ValueError("ModelSettings(extra_body=): give a dict of JSON values.") from None
    for name in _OWN_FIELDS:
        if name in copy:
            raise ValueError(
                f"ModelSettings(extra_body=) cannot set {name!r}, which is written from the "
                "agent, its history and the other settings."
            )
    return copy


def _header_fields(value: Mapping[str, str]) -> Mapping[str, str]:
    # No value is quoted, since it may be a key.
    if not isinstance(value, Mapping) or not all(
        _matches(_HEADER_NAME, name) and _matches(_HEADER_VALUE, text)
        for name, text in value.items()
    ):
        raise ValueError("ModelSettings(extra_headers=): give a dict of one-line ASCII texts.")
    headers = {name.lower(): text for name, text in value.items()}
    for name in _FRAMING_HEADERS:
        if name in headers:
            raise ValueError(f"ModelSettings(extra_headers=) cannot set {name!r}: HTTP does.")
    return headers


def _matches(pattern: re.Pattern[str], value: object) -> bool:
    return isinstance(value, str) and pattern.fullmatch(value) is not None


_switch = checks.satisfies(lambda value: isinstance(value, bool | None), "True, False or None")
_tool_choice = checks.satisfies(
    lambda value: _matches(TOOL_NAME, value), "'auto', 'none', 'required' or a tool's name"
)
_reasoning = checks.satisfies(
    lambda value: value in (None, *get_args(Effort)) or (type(value) is int and value >= 1),
    f"one of {', '.join(map(repr, get_args(Effort)))}, or a number of tokens",
)
_prompt_cache = checks.satisfies(
    lambda value: isinstance(value, bool) or value == "1h", "True, False or '1h'"
)


@frozen(kw_only=True)
class ModelSettings:
    """Settings for every request to a model. Whatever is None is left to the provider.

    `tool_choice` is "auto", "none", "required" or a tool's name. The last two hold only for the
    first reply to a user's message, so that a run can end. `reasoning` is an effort, or for
    `Anthropic` a budget of tokens. `prompt_cache` marks an `Anthropic` prompt for caching, for five
    minutes or for "1h". `native_output` says whether the schema of an `output_type` is also sent
    as the provider's own setting; by default it is where no schema is known to be refused.
    `extra_body` is merged into the request last, and a None in it removes a field.
    """

    temperature: float | None = field(default=None, validator=checks.number(0, 2, optional=True))
    top_p: float | None = field(default=None, validator=checks.number(0, 1, optional=True))
    max_output_tokens: int | None = field(default=None, validator=checks.whole(1, optional=True))
    stop: tuple[str, ...] = field(default=(), converter=_stop_sequences)
    tool_choice: str = field(default="auto", validator=_tool_choice)
    parallel_tool_calls: bool | None = field(default=None, validator=_switch)
    reasoning: Effort | int | None = field(default=None, validator=_reasoning)
    prompt_cache: bool | Literal["1h"] = field(default=True, validator=_prompt_cache)
    native_output: bool | None = field(default=None, validator=_switch)
    extra_body: Mapping[str, Any] = field(
        factory=dict, converter=_body_fields, repr=False, hash=False
    )
    extra_headers: Mapping[str, str] = field(
        factory=dict, converter=_header_fields, repr=False, hash=False
    )
