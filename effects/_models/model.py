"""What a model adapter is given, and what it must do."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from attrs import frozen

from greenroom.effects._models.prices import Prices
from greenroom.effects._options import checked_count
from greenroom.effects._seconds import checked_seconds
from greenroom.kernel import History, Reply, ToolSpec
from greenroom.kernel._values.packing import packed

if TYPE_CHECKING:
    from greenroom.effects._models.connections import Connections


@packed
@frozen(kw_only=True)
class ModelRequest:
    """One call to a model. `messages` ends with the newest; `attempt` counts retries from 0.

    `output_schema_json` is the JSON Schema of the answer, which `instructions` already states.
    A `closing` call is the last of a run that is out of budget, and must be answered in text.
    The last message is the runtime's own if `messages.state_turn` is set. `effect_id` is the same
    for each attempt, and `purpose` tells a call that is no part of the conversation.
    """

    instructions: str
    messages: History
    tools: tuple[ToolSpec, ...]
    agent: str = ""
    session_id: str = ""
    run_id: str = ""
    attempt: int = 0
    output_schema_json: str | None = None
    closing: bool = False
    effect_id: str = ""
    purpose: Literal["turn", "summary", "verdict"] = "turn"
    others_replies: int = 0
    """How many of the session's replies came from other agents, before handoffs."""


class Model(ABC):
    """Something that answers model requests.

    It holds settings only, so one object serves any number of runtimes. Its executor queues,
    times and retries its calls. Models with the same `endpoint` share connections and the
    smallest `max_concurrency` among them; None is for a model in this process. `context_window`
    is the most tokens that it takes, if that is known.
    """

    runs_on: Literal["trio", "asyncio"] | None = "trio"
    """The library that `reply` is written for. None is the one that opened the runtime."""

    def __init__(
        self,
        name: str,
        *,
        endpoint: str | None,
        max_concurrency: int | None,
        timeout: float | None,
        retries: int,
        prices: Prices | None = None,
        context_window: int | None = None,
    ) -> None:
        if max_concurrency is not None:
            checked_count("max_concurrency", max_concurrency)
        if prices is not None and not isinstance(prices, Prices):
            raise TypeError(f"prices={prices!r}: give Prices(input=..., output=...).")
        if context_window is not None and (type(context_window) is not int or context_window < 1):
            raise ValueError(f"context_window={context_window!r}: give a whole number of tokens.")
        self.name = name
        self.endpoint = endpoint
        self.max_concurrency = max_concurrency
        self.timeout = checked_seconds("timeout", timeout)
        self.retries = checked_count("retries", retries, least=0)
        self.prices = prices
        self.context_window = context_window

    @property
    def output_reserve(self) -> int:
        """The tokens of the window that must stay free for the reply: never more than half."""
        wanted = self._max_output_tokens() or 0
        return wanted if self.context_window is None else min(wanted, self.context_window // 2)

    def _max_output_tokens(self) -> int | None:
        """The limit on its reply that each request states."""
        return None

    def _redact(self, text: str) -> str:
        """`text` without its credentials."""
        return text

    @abstractmethod
    async def reply(
        self, request: ModelRequest, show: Callable[[str], None], connections: "Connections"
    ) -> Reply:
        """Make one attempt, passing text to `show` as it arrives. Raises `ModelError`."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"
