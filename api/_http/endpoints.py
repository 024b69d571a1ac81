"""The one way from a function that answers a request to an ASGI app, whatever it raises."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeAlias

from attrs import frozen
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Receive, Scope, Send

from greenroom._http.errors import HttpError, not_allowed, refusal_for

Answer: TypeAlias = Callable[[Request], Awaitable[ASGIApp]]


@frozen
class Endpoint:
    """Sends the reply that `answer` gives, or else a refusal. It may take only one `method`.

    starlette's own refusals have another shape, so routes leave their methods to this.
    """

    answer: Answer
    method: str | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
            return
        request = Request(scope, receive)
        try:
            if self.method is not None:
                check_method(request, self.method)
            reply = await self.answer(request)
        except ClientDisconnect:
            # Nobody reads this, but the host's middleware expects a reply, and may log it.
            reply = HttpError(499, "cancelled", "The client hung up.").response()
        except Exception as error:
            reply = refusal_for(error).response()
        with suppress(ClientDisconnect):
            await reply(scope, receive, send)


def check_method(request: Request, method: str) -> None:
    """Raises `HttpError`. HEAD, which health checks send, counts as GET."""
    if method != ("GET" if request.method == "HEAD" else request.method):
        raise not_allowed(method)
