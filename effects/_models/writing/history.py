"""Writes a history that a provider accepts, whatever earlier replies left in it."""

import re
from abc import ABC, abstractmethod
from itertools import islice

from attrs import evolve, frozen

from greenroom.effects._models.errors import ModelError
from greenroom.effects._models.lenient_json import is_strict_object
from greenroom.kernel import FailureKind, History, Image, Message, Opaque, ToolCall

# Several providers refuse a message without content.
IN_PLACE_OF_NOTHING = {"user": "(empty)", "assistant": "(no reply)", "tool": "(no output)"}

_FRESH_START = "fresh_start"
_REASONING_REFUSED = re.compile(
    r"invalid .?(signature|data).? in .?(redacted_)?thinking|thinking.{0,80}cannot be modified"
    r"|encrypted.content.{0,200}(verified|decrypted)|invalid.encrypted.content",
    re.IGNORECASE,
)


@frozen(kw_only=True)
class HistoryEncoder(ABC):
    """Encodes messages for one model. Equal encoders share the messages they have encoded.

    A signature may be tied to the key, instructions and tools that it was made with. Once those
    change, the provider refuses it for good. The reply to a request made without any reasoning is
    therefore marked as a fresh start, and reasoning from before it is never sent again.
    """

    origin: str
    returns_reasoning: bool = True

    @abstractmethod
    def __call__(self, history: History, position: int) -> bytes:
        """One message of `history`, as it goes on the wire."""

    def encode(self, history: History, *, afresh: bool = False) -> list[bytes]:
        """Each message. `afresh` leaves out all reasoning."""
        encoded = list(history.derive(self))
        start = (
            len(history)
            if afresh
            else max(history.derive(_FreshStarts(self.fresh_start())), default=0)
        )
        if start:
            encoded[:start] = islice(history.derive(evolve(self, returns_reasoning=False)), start)
        return encoded

    def fresh_start(self) -> Opaque:
        """The mark for a reply to a history that was encoded afresh."""
        return Opaque(origin=self.origin, kind=_FRESH_START, data="")

    def reasoning_of(self, message: Message) -> list[Opaque]:
        """The opaque parts of `message` that this model may be sent."""
        parts = message.opaque if self.returns_reasoning else ()
        return [part for part in parts if part.origin == self.origin]


@frozen
class _FreshStarts:
    """Gives a message's position if it has the mark, else 0."""

    mark: Opaque

    def __call__(self, history: History, position: int) -> int:
        return position if self.mark in history[position].opaque else 0


def refuses_reasoning(error: ModelError) -> bool:
    """Whether the provider will not take back reasoning that it wrote."""
    return error.kind is FailureKind.BAD_REQUEST and bool(_REASONING_REFUSED.search(str(error)))


def wire_text(message: Message) -> str:
    """The message's text, or a stand-in if it is blank."""
    return message.text if message.text.strip() else IN_PLACE_OF_NOTHING[message.role]


def wire_arguments(call: ToolCall) -> str:
    """The call's arguments if they are a JSON object, as providers demand, else an empty one."""
    if call.unfinished or not is_strict_object(call.arguments_json):
        return "{}"
    return call.arguments_json


def image_url(image: Image) -> str:
    """The image's address, or the image itself as one."""
    return image.url or f"data:{image.media_type};base64,{image.base64}"
