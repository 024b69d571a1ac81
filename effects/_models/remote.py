"""What the models behind an HTTP API have in common."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import msgspec
from attrs import evolve

from greenroom.effects._models.connections import Connections
from greenroom.effects._models.endpoint import Endpoint, Vendor
from greenroom.effects._models.errors import ModelError
from greenroom.effects._models.exchange import exchange
from greenroom.effects._models.model import Model, ModelRequest
from greenroom.effects._models.prices import Prices
from greenroom.effects._models.reading.parser import ReplyParser
from greenroom.effects._models.settings import ModelSettings
from greenroom.effects._models.windows import known_window
from greenroom.effects._models.writing.body import merged
from greenroom.effects._models.writing.history import HistoryEncoder, refuses_reasoning
from greenroom.effects._models.writing.tools import ToolShape, WireTools, encode_tools
from greenroom.kernel import Reply


class RemoteModel(Model):
    """A model on a server. A subclass supplies the parts of one protocol."""

    _prefix: ClassVar[str]
    _path: ClassVar[str]
    _tool_shape: ClassVar[ToolShape]
    _encoder_type: ClassVar[type[HistoryEncoder]]
    _parser_type: ClassVar[type[ReplyParser]]

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        settings: ModelSettings | None = None,
        prices: Prices | None = None,
        context_window: int | None = None,
        max_concurrency: int | None = 100,
        timeout: float | None = None,
        retries: int = 3,
    ) -> None:
        if not isinstance(name, str) or not name.strip() or not name.isprintable():
            raise ValueError(
                f"{type(self).__name__}({name!r}): give a model's name, as its provider spells it."
            )
        if not isinstance(settings, ModelSettings | None):
            raise TypeError(f"settings= takes a ModelSettings(...), not {type(settings).__name__}.")
        self.settings = settings or ModelSettings()
        if fault := self._fault_in(self.settings):
            raise ValueError(f"{type(self).__name__}: {fault}")
        self._model = name.strip()
        server = Endpoint.resolve(self._vendor(), base_url=base_url, api_key=api_key)
        self._server = evolve(server, headers=self.settings.extra_headers)
        super().__init__(
            f"{self._prefix}:{self._model}",
            endpoint=server.url,
            max_concurrency=max_concurrency,
            timeout=timeout,
            retries=retries,
            prices=prices,
            context_window=known_window(self._model) if context_window is None else context_window,
        )
        self._encoder = self._encoder_type(origin=f"{self.name} at {self.endpoint}")

    async def reply(
        self, request: ModelRequest, show: Callable[[str], None], connections: Connections
    ) -> Reply:
        """Make one attempt, passing text to `show` as it arrives. Raises `ModelError`.

        If the provider will not take back its own reasoning, it is asked once more without.
        """
        encoder = self._encoder
        tools = encode_tools(request.tools, type(self)._tool_shape)
        messages = encoder.encode(request.messages)
        parser = self._parser_type(show, origin=encoder.origin, tool_names=tools.names)
        try:
            return await self._post(self._fields(request, messages, tools), parser, connections)
        except ModelError as error:
            if parser.text or not refuses_reasoning(error):
                raise
            without_reasoning = encoder.encode(request.messages, afresh=True)
            if without_reasoning == messages:
                raise
        fields = self._fields(request, without_reasoning, tools)
        parser = self._parser_type(show, origin=encoder.origin, tool_names=tools.names)
        reply = await self._post(fields, parser, connections)
        return evolve(reply, opaque=(*reply.opaque, encoder.fresh_start()))

    async def _post(
        self, fields: dict[str, Any], parser: ReplyParser, connections: Connections
    ) -> Reply:
        body = msgspec.json.encode(merged(fields, self.settings.extra_body))
        return await exchange(
            connections, self._server, self._path, headers=self._headers(), body=body, parser=parser
        )

    def _max_output_tokens(self) -> int | None:
        return self.settings.max_output_tokens

    def _redact(self, text: str) -> str:
        return self._server.redact(text)

    def _headers(self) -> dict[str, str]:
        key = self._server.key
        return {"authorization": f"Bearer {key}"} if key else {}

    @abstractmethod
    def _vendor(self) -> Vendor:
        """The protocol's own server."""

    @abstractmethod
    def _fault_in(self, settings: ModelSettings) -> str | None:
        """Why the protocol cannot carry these settings, if it cannot."""

    @abstractmethod
    def _fields(
        self, request: ModelRequest, messages: list[bytes], tools: WireTools
    ) -> dict[str, Any]:
        """The body of a streaming request. A field that is None is left out."""
