"""The request for one HTTP exchange."""

from collections.abc import Mapping
from typing import ClassVar, Literal, TypeAlias, get_args

from attrs import field, frozen

from greenroom.effects._executors.network.headers import checked_headers, refuse_overrides
from greenroom.effects._executors.network.urls import Url
from greenroom.effects._requests.request import EffectRequest

Method: TypeAlias = Literal["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"]

METHODS: tuple[Method, ...] = get_args(Method)
CHANGING_METHODS: tuple[Method, ...] = ("POST", "PUT", "PATCH", "DELETE")
MAX_BODY_BYTES = 4 * 1024 * 1024


@frozen
class Network(EffectRequest):
    """An HTTP request, which an `HttpClient` performs. `body` is sent as UTF-8.

    Requests are stored, so a key belongs in the client's `headers=` and not in these.
    """

    kind: ClassVar[str] = "network"

    url: str
    method: Method = field(default="GET", kw_only=True)
    headers: Mapping[str, str] = field(factory=dict, kw_only=True)
    body: str | None = field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        Url.parse(self.url)
        if self.method not in METHODS:
            raise ValueError(f"method={self.method!r}: give one of {', '.join(METHODS)}.")
        refuse_overrides(checked_headers(self.headers))
        if self.body is None:
            return
        if self.method not in CHANGING_METHODS:
            raise ValueError(f"A {self.method} request has no body. Leave it out, or use POST.")
        if not isinstance(self.body, str) or len(self.body.encode()) > MAX_BODY_BYTES:
            raise ValueError(f"A body is a string of at most {MAX_BODY_BYTES:,} bytes.")

    def summary(self) -> str:
        """Its method, and its URL as it will be sent."""
        return f"{self.method} {Url.parse(self.url)}"
