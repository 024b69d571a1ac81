"""The JSON of Chat Completions, as far as an agent has a use for it."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from greenroom._server.attending import OnDisconnect
from greenroom._server.shapes import Label


class TextPart(Struct, frozen=True, tag="text"):
    """Some of a message's text."""

    text: str


class ImageUrl(Struct, frozen=True):
    """A `data:` URL, or one that the model's provider fetches."""

    url: str


class ImagePart(Struct, frozen=True, tag="image_url"):
    """A picture in a message."""

    image_url: ImageUrl


class ChatMessage(Struct, frozen=True):
    """A message of the client's conversation."""

    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[TextPart | ImagePart] | None = None


class StreamOptions(Struct, frozen=True):
    """With `include_usage`, a last chunk has the usage."""

    include_usage: bool | None = None


class ResponseFormat(Struct, frozen=True):
    """Only `text` is taken, unless the agent has an output type of its own."""

    type: str


class ChatRequest(Struct, frozen=True):
    """`model` names an agent. It has its own settings, so those of sampling are ignored.

    With `session_id`, the server keeps the conversation, and only the last message is read.
    `on_disconnect` is `cancel` by default, or `continue` if there is an `Idempotency-Key`.
    """

    model: str
    messages: Annotated[list[ChatMessage], Meta(min_length=1)]
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    metadata: dict[str, Any] | None = None
    n: Literal[1] | None = None
    tools: list[Any] | None = None
    functions: list[Any] | None = None
    response_format: ResponseFormat | None = None
    session_id: Label | None = None
    on_disconnect: OnDisconnect | None = None


class ChatUsage(Struct, frozen=True):
    """The tokens of the whole run, with its tool calls and sub-agents."""

    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


class ChatAnswer(Struct, frozen=True):
    """The agent's last reply."""

    content: str
    role: Literal["assistant"] = "assistant"


class ChatChoice(Struct, frozen=True):
    """It finishes with `length` if the run reached any of its limits."""

    message: ChatAnswer
    finish_reason: Literal["stop", "length"]
    index: int = 0


class ChatCompletion(Struct, frozen=True):
    """`id` is that of the run."""

    id: str
    created: int
    model: str
    choices: list[ChatChoice]
    usage: ChatUsage
    object: Literal["chat.completion"] = "chat.completion"


class ChunkChoice(Struct, frozen=True):
    """More of the answer, or its end."""

    delta: dict[str, str]
    finish_reason: Literal["stop", "length"] | None = None
    index: int = 0


class ChatChunk(Struct, frozen=True):
    """An event of a streamed answer."""

    id: str
    created: int
    model: str
    choices: list[ChunkChoice]
    usage: ChatUsage | None = None
    object: Literal["chat.completion.chunk"] = "chat.completion.chunk"


class Model(Struct, frozen=True):
    """An agent, under its name."""

    id: str
    created: int = 0
    owned_by: str = "greenroom"
    object: Literal["model"] = "model"


class Models(Struct, frozen=True):
    """Every agent of the server."""

    data: list[Model]
    object: Literal["list"] = "list"
