"""The model object for Chat Completions."""

from collections.abc import Callable

from greenroom.effects._models.chat.reply import ChatReplyParser
from greenroom.effects._models.chat.request import RequestEncoder, encode_tools
from greenroom.effects._models.connections import Connections
from greenroom.effects._models.endpoint import Endpoint, Vendor
from greenroom.effects._models.exchange import exchange
from greenroom.effects._models.model import Model, ModelRequest
from greenroom.effects._models.prices import Prices
from greenroom.kernel import Reply

_OPENAI = Vendor(
    url="https://api.openai.com/v1", url_variable="OPENAI_BASE_URL", key_variable="OPENAI_API_KEY"
)


class OpenAIChat(Model):
    """A model served by OpenAI's Chat Completions API, or by any compatible server.

    `base_url` and `api_key` default to `OPENAI_BASE_URL` and `OPENAI_API_KEY` as they stand now.
    Only OpenAI's own server is known to need a key. A `user:password@` in the URL is sent as
    Basic authentication, in place of the key. `timeout` is in seconds, for each attempt.
    """

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        max_concurrency: int | None = 100,
        timeout: float | None = None,
        retries: int = 3,
        prices: Prices | None = None,
    ) -> None:
        if not isinstance(name, str) or not name.strip() or not name.isprintable():
            raise ValueError(f"OpenAIChat({name!r}): give a model's name, such as 'gpt-5-mini'.")
        name = name.strip()
        self._server = Endpoint.resolve(_OPENAI, base_url=base_url, api_key=api_key)
        super().__init__(
            f"openai:{name}",
            endpoint=self._server.url,
            max_concurrency=max_concurrency,
            timeout=timeout,
            retries=retries,
            prices=prices,
        )
        self._encoder = RequestEncoder(model=name, origin=f"{self.name} at {self.endpoint}")

    async def reply(
        self, request: ModelRequest, show: Callable[[str], None], connections: Connections
    ) -> Reply:
        """Make one attempt, passing text to `show` as it arrives. Raises `ModelError`."""
        tools = encode_tools(request.tools)
        key = self._server.key
        return await exchange(
            connections,
            self._server,
            "/chat/completions",
            headers={"authorization": f"Bearer {key}"} if key else {},
            body=self._encoder.encode(request.instructions, request.messages, tools),
            parser=ChatReplyParser(show, origin=self._encoder.origin, tool_names=tools.names),
        )
