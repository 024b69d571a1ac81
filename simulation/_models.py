"""Models for tests, which need no key and no network."""

import inspect
import json
import re
from abc import abstractmethod
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Sequence
from contextlib import aclosing
from typing import Any, TypeAlias

import trio
from attrs import field, frozen

from greenroom.effects._bridge.libraries import Library, checked_library
from greenroom.effects._models.connections import Connections
from greenroom.effects._models.errors import ModelError
from greenroom.effects._models.model import Model
from greenroom.effects._models.model import ModelRequest as ModelRequest
from greenroom.effects._models.prices import Prices
from greenroom.effects._seconds import checked_seconds
from greenroom.kernel import FailureKind, History, Reply, StopReason, ToolCall
from greenroom.kernel._values.history import is_reply
from greenroom.kernel._values.pairing import check_pairing

_REQUESTS_KEPT = 10_000
_WORD = re.compile(r"\s*\S+\s*|\s+")


@frozen(init=False)
class Call:
    """A tool call in a scripted reply: `Call("add", a=1, b=2)`."""

    name: str
    arguments: dict[str, Any]
    _arguments_json: str = field(eq=False, repr=False)

    def __init__(self, name: str, /, **arguments: Any) -> None:
        if not isinstance(name, str):
            raise TypeError(f'Give the name of a tool, as in Call("add", a=1), not {name!r}.')
        # Written now, so that a refusal's traceback shows the script.
        self.__attrs_init__(name, arguments, json.dumps(arguments))


Item: TypeAlias = str | Call | Sequence[str | Call] | Reply


def _parts(item: object) -> Sequence[str | Call]:
    parts = item if isinstance(item, (list, tuple)) else (item,)
    for part in parts:
        if not isinstance(part, (str, Call)):
            raise TypeError(f"A reply is text, a Call or a list of them, not {part!r}.")
    return parts


def _reply_of(item: object) -> Reply:
    if isinstance(item, Reply):
        return item
    texts, calls = [], []
    for part in _parts(item):
        if isinstance(part, Call):
            calls.append(ToolCall(name=part.name, arguments_json=part._arguments_json))
        else:
            texts.append(part)
    stop = StopReason.TOOL_CALLS if calls else StopReason.END
    return Reply(text="".join(texts), calls=tuple(calls), stop=stop)


class _TestModel(Model):
    def __init__(
        self,
        name: str,
        max_concurrency: int | None,
        timeout: float | None,
        retries: int,
        prices: Prices | None,
        context_window: int | None,
    ) -> None:
        super().__init__(
            name,
            endpoint=None,
            max_concurrency=max_concurrency,
            timeout=timeout,
            retries=retries,
            prices=prices,
            context_window=context_window,
        )
        self._requests: deque[ModelRequest] = deque(maxlen=_REQUESTS_KEPT)

    @property
    def requests(self) -> list[ModelRequest]:
        """The requests so far, oldest first, up to the last 10,000."""
        return list(self._requests)

    async def reply(
        self, request: ModelRequest, show: Callable[[str], None], connections: Connections
    ) -> Reply:
        """Record the request, refuse it as a provider would if it is ill-paired, and answer."""
        self._requests.append(request)
        try:
            check_pairing(request.messages)
        except ValueError as error:
            raise ModelError(f"Invalid history: {error}.", kind=FailureKind.BAD_REQUEST) from None
        return await self._answer(request, show)

    @abstractmethod
    async def _answer(self, request: ModelRequest, show: Callable[[str], None]) -> Reply: ...


class FunctionModel(_TestModel):
    """A model whose replies come from `async def function(request)`.

    It returns text, a `Call` or a list of them, or raises `ModelError`. To stream, it yields
    them instead. For a stop reason or token counts of its own, it returns a kernel `Reply`.
    `runs_on` is as for a tool.
    """

    def __init__(
        self,
        function: Callable[[ModelRequest], Awaitable[Item] | AsyncGenerator[Item, None] | Item],
        *,
        name: str = "function",
        max_concurrency: int | None = None,
        timeout: float | None = None,
        retries: int = 3,
        prices: Prices | None = None,
        context_window: int | None = None,
        runs_on: Library | None = None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"FunctionModel takes `async def fn(request)`, not {function!r}.")
        super().__init__(name, max_concurrency, timeout, retries, prices, context_window)
        self.runs_on = checked_library(runs_on)
        self._function = function

    async def _answer(self, request: ModelRequest, show: Callable[[str], None]) -> Reply:
        answer = self._function(request)
        if inspect.isawaitable(answer):
            return _reply_of(await answer)
        if not inspect.isasyncgen(answer):
            return _reply_of(answer)
        parts: list[str | Call] = []
        async with aclosing(answer) as items:
            async for item in items:
                for part in _parts(item):
                    parts.append(part)
                    if isinstance(part, str):
                        show(part)
        return _reply_of(parts)


class ScriptedModel(_TestModel):
    """A model that gives the replies of a script in order, separately in each session.

    An item is text, a `Call`, a list of them, a `ModelError` to raise, or a kernel `Reply`, such as
    `Reply(text="Half", stop=StopReason.LENGTH)`. A reply takes `latency` seconds, over which its
    text streams word by word. An agent's place is the number of its replies in the session, so it
    is kept across a restart, and a reply that a cancel cut short is given again. As a summarizer
    or a judge, which have no conversation, it always gives its first reply.
    """

    def __init__(
        self,
        script: Iterable[Item | ModelError],
        *,
        latency: float = 0.0,
        name: str = "scripted",
        max_concurrency: int | None = None,
        timeout: float | None = None,
        retries: int = 3,
        prices: Prices | None = None,
        context_window: int | None = None,
    ) -> None:
        if isinstance(script, str | Call):
            raise TypeError('A script is a list of replies, as in ScriptedModel(["done"]).')
        super().__init__(name, max_concurrency, timeout, retries, prices, context_window)
        self._script = [i if isinstance(i, ModelError) else _reply_of(i) for i in script]
        self._latency = checked_seconds("latency", latency) or 0.0

    async def _answer(self, request: ModelRequest, show: Callable[[str], None]) -> Reply:
        place = self._place(request.messages, request.others_replies)
        place = min(place + request.attempt, self._past_errors(place))
        if place >= len(self._script):
            raise ModelError(
                f"The script of agent {request.agent!r} has run out after {len(self._script)} "
                "items. Add the next reply to its ScriptedModel.",
                kind=FailureKind.BAD_REQUEST,
            )
        item = self._script[place]
        if isinstance(item, ModelError):
            raise ModelError(str(item), kind=item.kind, retry_after=item.retry_after)
        words = _WORD.findall(item.text)
        for word in words or [""]:
            await trio.sleep(self._latency / max(1, len(words)))
            show(word)
        return item

    def _place(self, messages: History, others_replies: int) -> int:
        """Each whole reply used an item, and a run that ended without one used its errors."""
        place, answered = 0, True
        unseen = messages.replies_left_out
        if others_replies:  # Nothing tells whose each message is, so they are only counted.
            unseen, messages = unseen + sum(map(is_reply, messages)) - others_replies, History()
        for _ in range(unseen):
            place = self._past_errors(place) + 1
        for message in messages:
            if message.role == "user" and message.code is not None:
                continue
            if is_reply(message):
                place = self._past_errors(place) + 1
            elif message.role == "user" and not answered:
                place = self._past_failed_call(place)
            answered = message.role == "assistant"
        return place

    def _past_failed_call(self, place: int) -> int:
        for error in self._script[place : place + self.retries + 1]:
            if not isinstance(error, ModelError):
                break
            place += 1
            if not error.transient:
                break
        return place

    def _past_errors(self, place: int) -> int:
        while place < len(self._script) and isinstance(self._script[place], ModelError):
            place += 1
        return place
