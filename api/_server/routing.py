"""What a route is, and which one a request is for."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, get_type_hints
from urllib.parse import unquote

import msgspec
from attrs import field, frozen
from starlette.requests import Request
from starlette.types import Scope

from greenroom._http.bodies import parse_json
from greenroom._http.errors import invalid, no_such_path, not_allowed
from greenroom._server.exchange import Exchange

_ID = "{id}"


@frozen
class Route:
    """The annotations of `handler` say what it `takes` and what it gives, for parsing and OpenAPI.

    It takes the body of a POST, or else the query. If it gives an ASGI app, `replies` has the JSON
    of each status, and it may be one that `streams`. A route that `relieves` load is never refused
    for it.
    """

    method: str
    path: str
    handler: Callable[[Exchange, Any], Awaitable[object]]
    replies: Mapping[int, object] = field(kw_only=True)
    streams: bool = field(default=False, kw_only=True)
    relieves: bool = field(default=False, kw_only=True)
    takes: type | None = field(init=False)

    @replies.default
    def _what_it_returns(self) -> Mapping[int, object]:
        return {200: get_type_hints(self.handler)["return"]}

    @takes.default
    def _its_second_parameter(self) -> type | None:
        kind: type = list(get_type_hints(self.handler).values())[1]
        return None if kind is type(None) else kind

    def id_in(self, segments: Sequence[str]) -> str | None:
        """The `{id}` of a path that it matches, which is empty if it has none."""
        own = self.path.split("/")
        if len(own) != len(segments):
            return None
        id = ""
        for expected, segment in zip(own, segments, strict=True):
            if expected == _ID and _may_be_id(segment):
                id = segment
            elif expected != segment:
                return None
        return id

    def read(self, request: Request, body: bytes) -> object:
        """What the handler takes. Raises `HttpError`."""
        if self.takes is None:
            return None
        if self.method == "POST":
            return parse_json(body, self.takes)
        try:
            return msgspec.convert(dict(request.query_params), self.takes, strict=False)
        except msgspec.ValidationError as error:
            raise invalid(f"The query is not as expected: {error}") from None


def find_route(routes: Sequence[Route], scope: Scope) -> tuple[Route, str]:
    """The route of a request, and the id in its path. Raises `HttpError`."""
    segments = _segments(scope)
    found = {r.method: (r, id) for r in routes if (id := r.id_in(segments)) is not None}
    if not found:
        raise no_such_path()
    if scope["method"] not in found:
        raise not_allowed(*found)
    return found[scope["method"]]


def own_path(scope: Scope) -> str:
    """The path below the prefix that the app is mounted at."""
    path: str = scope["path"]
    prefix: str = scope.get("root_path", "")
    return path.removeprefix(prefix) if path.startswith(f"{prefix}/") else path


def _segments(scope: Scope) -> list[str]:
    """Split as it was sent, since an id may have a slash in it, written as %2F."""
    path = own_path(scope)
    sent = [unquote(each) for each in (scope.get("raw_path") or b"").decode("latin-1").split("/")]
    for count in range(1, min(len(sent), 5)):
        if "/".join(segments := ["", *sent[-count:]]) == path:
            return segments
    return path.split("/")


def _may_be_id(segment: str) -> bool:
    return 0 < len(segment) <= 256 and segment.isprintable()
