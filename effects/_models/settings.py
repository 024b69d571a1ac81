"""How a model is asked to answer."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias, get_args

import msgspec
from attrs import field, frozen

from greenroom.effects._tool_names import TOOL_NAME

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

    temperature: float | None = None
    top_p: float | None = None
    max_output_tokens: int | None = None
    stop: tuple[str, ...] = field(default=(), converter=_stop_sequences)
    tool_choice: str = "auto"
    parallel_tool_calls: bool | None = None
    reasoning: Effort | int | None = None
    prompt_cache: bool | Literal["1h"] = True
    native_output: bool | None = None
    extra_body: Mapping[str, Any] = field(
        factory=dict, converter=_body_fields, repr=False, hash=False
    )
    extra_headers: Mapping[str, str] = field(
        factory=dict, converter=_header_fields, repr=False, hash=False
    )

    def __attrs_post_init__(self) -> None:
        efforts = get_args(Effort)
        self._check("temperature", _is_within(self.temperature, 2), "a number from 0 to 2")
        self._check("top_p", _is_within(self.top_p, 1), "a number from 0 to 1")
        self._check(
            "max_output_tokens", _is_count(self.max_output_tokens), "a whole number from 1 up"
        )
        self._check(
            "tool_choice",
            _matches(TOOL_NAME, self.tool_choice),
            "'auto', 'none', 'required' or a tool's name",
        )
        self._check(
            "reasoning",
            self.reasoning in efforts or _is_count(self.reasoning),
            f"one of {', '.join(map(repr, efforts))}, or a number of tokens",
        )
        self._check(
            "prompt_cache",
            isinstance(self.prompt_cache, bool) or self.prompt_cache == "1h",
            "True, False or '1h'",
        )
        for name in ("parallel_tool_calls", "native_output"):
            self._check(name, isinstance(getattr(self, name), bool | None), "True, False or None")

    def _check(self, name: str, is_valid: bool, wanted: str) -> None:
        if not is_valid:
            raise ValueError(f"ModelSettings({name}={getattr(self, name)!r}): give {wanted}.")


def _matches(pattern: re.Pattern[str], value: object) -> bool:
    return isinstance(value, str) and pattern.fullmatch(value) is not None


def _is_within(value: float | None, highest: float) -> bool:
    return value is None or (type(value) in (int, float) and 0 <= value <= highest)


def _is_count(value: object) -> bool:
    return value is None or (type(value) is int and value >= 1)
