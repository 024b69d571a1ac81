"""The parts of a conversation."""

from enum import StrEnum
from typing import Any, Literal

import msgspec
from attrs import field, fields, frozen

from greenroom.kernel._values.attachments import Attachments
from greenroom.kernel._values.images import Image
from greenroom.kernel._values.packing import packed
from greenroom.kernel._values.text import CHARACTERS_PER_TOKEN

Role = Literal["user", "assistant", "tool"]

_TOKENS_PER_IMAGE = 1000


def clean_text(text: str) -> str:
    """Replace lone surrogates, which can be neither stored nor sent."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def parse_object(text: str) -> dict[str, Any] | None:
    """The JSON object in `text`, or None if it holds anything else."""
    try:
        value = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _brief_repr(value: Any) -> str:
    """Without the many fields that are at their defaults."""
    pairs = ((each, getattr(value, each.name)) for each in fields(type(value)))
    shown = (f"{each.name}={item!r}" for each, item in pairs if item != each.default)
    return f"{type(value).__name__}({', '.join(shown)})"


@packed
@frozen(kw_only=True, repr=False)
class ToolCall:
    """A model's request to run a tool.

    The arguments are kept as the text that the model wrote, so nobody can change them between
    an approval and the call. The kernel assigns `id`; `provider_id` is for the wire alone.
    An `unfinished` call was cut off while the model wrote it, and never runs.
    The arguments of a `secret` one stay out of events and traces.
    """

    name: str = field(converter=clean_text)
    arguments_json: str = field(default="{}", converter=clean_text)
    id: str = ""
    provider_id: str = field(default="", converter=clean_text)
    unfinished: bool = False
    secret: bool = False

    __repr__ = _brief_repr

    @property
    def arguments(self) -> dict[str, Any]:
        """A fresh copy of the arguments; empty if the model wrote no JSON object."""
        return parse_object(self.arguments_json) or {}


@frozen(kw_only=True)
class Opaque:
    """A part of a reply that only its `origin` understands, such as reasoning or a signature."""

    origin: str
    kind: str
    data: str = field(converter=clean_text)


class ResultKind(StrEnum):
    """How a tool call ended."""

    OK = "ok"
    FAILED = "failed"
    """It was refused as invalid, or it ran and failed."""
    DENIED = "denied"
    """A person or a rule did not let it start."""
    NOT_STARTED = "not_started"
    """The run ended before it started."""
    IN_DOUBT = "in_doubt"
    """It started and was interrupted, so it may or may not have taken effect."""


@packed
@frozen(repr=False)
class Message:
    """One message of a conversation.

    An assistant message may have `calls`, and is `incomplete` if it was cut off or refused.
    A tool message answers the call `call_id` to `tool`, and `result` says how it ended.
    `code` names a refusal or failure; a user message with one is from the host, not the user.
    If a call failed with `nothing_happened`, it is known to have left the world as it was.
    The content of a `secret` message stays out of events and traces. `tokens` is the size of its
    text, if the host has counted that.
    """

    role: Role
    text: str = field(default="", converter=clean_text)
    calls: tuple[ToolCall, ...] = field(default=(), kw_only=True)
    opaque: tuple[Opaque, ...] = field(default=(), kw_only=True)
    incomplete: bool = field(default=False, kw_only=True)
    call_id: str | None = field(default=None, kw_only=True)
    tool: str | None = field(default=None, kw_only=True)
    result: ResultKind | None = field(default=None, kw_only=True)
    code: str | None = field(default=None, kw_only=True)
    nothing_happened: bool = field(default=False, kw_only=True)
    images: tuple[Image, ...] = field(default=(), kw_only=True)
    attachments: Attachments | None = field(default=None, kw_only=True)
    secret: bool = field(default=False, kw_only=True)
    tokens: int | None = field(default=None, kw_only=True)

    __repr__ = _brief_repr

    @property
    def is_error(self) -> bool:
        """Whether this is the result of a call that did not succeed."""
        return self.result not in (None, ResultKind.OK)


def estimate_tokens(message: Message) -> int:
    """A rough size: four characters to a token, unless the host has counted them."""
    text, calls = message.text, message.calls
    characters = characters_in(text, calls) if calls else len(text)
    tokens = message.tokens or characters // CHARACTERS_PER_TOKEN or 1
    return tokens + _TOKENS_PER_IMAGE * len(message.images)


def characters_in(text: str, calls: tuple[ToolCall, ...]) -> int:
    """The length of some text and the calls that go with it."""
    characters = len(text)
    for call in calls:
        characters += len(call.name) + len(call.arguments_json)
    return characters


class StopReason(StrEnum):
    """Why a model stopped writing."""

    END = "end"
    TOOL_CALLS = "tool_calls"
    LENGTH = "length"
    REFUSAL = "refusal"


@packed
@frozen(kw_only=True)
class Reply:
    """A model's whole answer. A token count is None where the provider gave none.

    `input_tokens` includes those read from the provider's cache, and those written to it.
    """

    text: str = field(default="", converter=clean_text)
    calls: tuple[ToolCall, ...] = ()
    opaque: tuple[Opaque, ...] = ()
    stop: StopReason = StopReason.END
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int = 0
    cache_write_tokens: int = 0
