"""Refusing a request before its body is read, without breaking the client's next one."""

import anyio
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_DISCARDED_BYTES = 65_536
_DISCARD_SECONDS = 1


async def serve_lingering(app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    """After an early reply, hypercorn drops the connection without a word.

    So a short body is read to its end first. With any other, the reply says that it will close.
    """
    headers = Headers(scope=scope)
    is_unread = "transfer-encoding" in headers or headers.get("content-length", "0") != "0"

    async def noting_receive() -> Message:
        nonlocal is_unread
        message = await receive()
        is_unread = is_unread and message.get("more_body", False)
        return message

    async def send_after_the_body(message: Message) -> None:
        if is_unread and message["type"] == "http.response.start":
            room = _DISCARDED_BYTES
            with anyio.move_on_after(_DISCARD_SECONDS):
                while is_unread and room > 0:
                    room -= len((await noting_receive()).get("body", b""))
            if is_unread:
                closing = [*message.get("headers", ()), (b"connection", b"close")]
                message = {**message, "headers": closing}
        await send(message)

    await app(scope, noting_receive, send_after_the_body)
