"""Follows redirects, as far as the grant and the approval of the first request reach."""

from collections.abc import Awaitable, Callable

from attrs import frozen

from greenroom.effects._executors.errors import failure
from greenroom.effects._executors.network.connection import Incoming, Outgoing
from greenroom.effects._executors.network.headers import without_secrets
from greenroom.effects._executors.network.urls import Url
from greenroom.effects._tools.errors import Blocked, InDoubt, ToolError

MAX_REDIRECTS = 10

_REDIRECTS = (301, 302, 303, 307, 308)


@frozen
class Arrival:
    """The last `response`, which `url` gave. If it is a redirect, why it was `not_followed`."""

    url: Url
    response: Incoming
    not_followed: str = ""


async def follow(first: Outgoing, send: Callable[[Outgoing], Awaitable[Incoming]]) -> Arrival:
    """Send a request, and those that it is redirected to. Raises `ToolError`."""
    request, response = first, await send(first)
    redirects = 0
    while response.status in _REDIRECTS and "location" in response.headers:
        try:
            if (redirects := redirects + 1) > MAX_REDIRECTS:
                raise failure(f"the limit is {MAX_REDIRECTS} redirects.")
            following = _redirected(request, response)
            request, response = following, await send(following)
        except InDoubt:
            raise
        except ToolError as error:
            # The change has been answered. An error would invite the model to make it again.
            if first.changes_things:
                return Arrival(request.url, response, not_followed=str(error))
            error.args = (f"{request.url} redirects, and {error}",)
            raise
    return Arrival(request.url, response)


def _redirected(request: Outgoing, response: Incoming) -> Outgoing:
    try:
        url = Url.parse(response.headers["location"], base=request.url)
    except ValueError as fault:
        raise Blocked(f"its new location is refused. {fault}") from None
    method, headers, body = request.method, dict(request.headers), request.body
    if _becomes_get(method, response.status):
        method, body = "GET", b""
        headers = {name: each for name, each in headers.items() if not name.startswith("content-")}
    following = Outgoing(method, url, headers, body)
    if url.origin == request.url.origin:
        return following
    if following.changes_things:
        raise Blocked(f"a {method} is not passed on to another origin.")
    return Outgoing(method, url, without_secrets(headers), body)


def _becomes_get(method: str, status: int) -> bool:
    return method != "HEAD" if status == 303 else method == "POST" and status in (301, 302)
