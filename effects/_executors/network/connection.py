"""HTTP/1.1 over a stream that the gate has opened.

A whole HTTP client would resolve the name again, and could not say whether a request had left.
"""

from collections.abc import Mapping
from contextlib import suppress

import h11
import trio
from attrs import field, frozen

from greenroom.effects._executors.network.requests import CHANGING_METHODS
from greenroom.effects._executors.network.urls import Url

_MAX_HEAD_BYTES = 64 * 1024


class NoAnswer(Exception):
    """The request may have arrived, but no response did. The text says why."""


@frozen
class Outgoing:
    """One request as it is sent. Its headers have lower-case names."""

    method: str
    url: Url
    headers: Mapping[str, str] = field(repr=False)
    body: bytes = field(repr=False)

    @property
    def changes_things(self) -> bool:
        """Whether sending it twice could do harm."""
        return self.method in CHANGING_METHODS


@frozen(kw_only=True)
class Incoming:
    """One response, with its body still compressed. That may be `capped`, or have `broken_off`."""

    status: int
    reason: str
    headers: Mapping[str, str] = field(repr=False)
    body: bytes = field(repr=False)
    capped: bool
    broken_off: bool


class Connection:
    """Carries one exchange at a time."""

    def __init__(self, stream: trio.abc.Stream, socket: trio.socket.SocketType) -> None:
        self._stream = stream
        self._socket = socket
        self._http = h11.Connection(h11.CLIENT, max_incomplete_event_size=_MAX_HEAD_BYTES)

    @property
    def is_reusable(self) -> bool:
        """Whether it is between exchanges, and the server has neither closed it nor spoken."""
        is_idle = self._http.our_state is h11.IDLE and not self._http.trailing_data[0]
        return is_idle and not self._socket.is_readable()

    async def exchange(self, request: Outgoing, max_bytes: int) -> Incoming:
        """Send a request, and read at most `max_bytes` of the response. Raises `NoAnswer`."""
        # A server that refuses a body may answer, and close, before all of it is sent.
        with suppress(trio.BrokenResourceError):
            await self._stream.send_all(self._encode(request))
        while not isinstance(head := await self._next_event(), h11.Response):
            pass
        body, broken_off = bytearray(), False
        try:
            while len(body) <= max_bytes and isinstance(part := await self._next_event(), h11.Data):
                body += part.data
        except NoAnswer:
            broken_off = True
        if self._http.our_state is self._http.their_state is h11.DONE:
            self._http.start_next_cycle()
        return Incoming(
            status=head.status_code,
            reason=head.reason.decode(errors="replace"),
            headers=_by_name(head),
            body=bytes(body[:max_bytes]),
            capped=len(body) > max_bytes,
            broken_off=broken_off,
        )

    def close(self) -> None:
        """Close it at once. HTTP needs no farewell from TLS."""
        self._socket.close()

    def _encode(self, request: Outgoing) -> bytes:
        headers = {"host": request.url.origin.authority, **request.headers}
        if request.changes_things:
            headers["content-length"] = str(len(request.body))
        head = h11.Request(
            method=request.method, target=request.url.target, headers=list(headers.items())
        )
        events = (head, h11.Data(request.body), h11.EndOfMessage())
        return b"".join(self._http.send(event) or b"" for event in events)

    async def _next_event(self) -> object:
        is_closed = False
        try:
            while (event := self._http.next_event()) is h11.NEED_DATA:
                received = await self._stream.receive_some()
                is_closed = not received
                self._http.receive_data(bytes(received))
        except trio.BrokenResourceError:
            raise NoAnswer("the connection was lost") from None
        except h11.RemoteProtocolError:
            fault = "the connection was closed" if is_closed else "the answer is not valid HTTP"
            raise NoAnswer(fault) from None
        return event


def _by_name(head: h11.Response) -> dict[str, str]:
    values: dict[str, list[str]] = {}
    for name, value in head.headers:
        values.setdefault(name.decode(), []).append(value.decode(errors="replace"))
    return {name: ", ".join(dict.fromkeys(each)) for name, each in values.items()}
