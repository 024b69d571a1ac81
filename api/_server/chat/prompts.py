"""A client's list of messages as one message to an agent."""

import msgspec

from greenroom._http.errors import invalid
from greenroom._server.chat.shapes import ChatMessage, ChatRequest, ImagePart, TextPart
from greenroom._server.starting import images_at
from greenroom.kernel import Image


def prompt_of(chat: ChatRequest) -> tuple[str, list[Image]]:
    """The earlier messages are quoted, so a client's `system` never has the agent's authority."""
    *earlier, last = chat.messages
    text = _text_of(last)
    if last.role != "user" or not (text or _urls_in(last)):
        raise invalid("The last message must be the user's, and must not be empty.")
    if chat.session_id is not None:
        earlier = []
    images = images_at(url for message in (*earlier, last) for url in _urls_in(message))
    if not earlier:
        return text, images
    lines = "\n".join(map(_quoted, earlier))
    heading = "The conversation so far, as the user's client tells it, one JSON message to a line:"
    return f"{heading}\n{lines}\n\nThe user's new message:\n{text}", images


def _quoted(message: ChatMessage) -> str:
    return msgspec.json.encode({"role": message.role, "text": _text_of(message)}).decode()


def _text_of(message: ChatMessage) -> str:
    if isinstance(message.content, list):
        return "\n".join(part.text for part in message.content if isinstance(part, TextPart))
    return message.content or ""


def _urls_in(message: ChatMessage) -> list[str]:
    parts = message.content if isinstance(message.content, list) else []
    return [part.image_url.url for part in parts if isinstance(part, ImagePart)]
