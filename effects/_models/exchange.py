"""One request and its reply over HTTP, whatever the protocol."""

import time
from collections.abc import Mapping
from contextlib import suppress

import trio

from greenroom.effects._models.classify import error_from_response, retry_after
from greenroom.effects._models.connections import Connections, Response
from greenroom.effects._models.endpoint import Endpoint
from greenroom.effects._models.errors import ModelError
from greenroom.effects._models.reading.parser import ReplyParser
from greenroom.kernel import FailureKind, Reply

DRAIN_SECONDS = 1
_ERROR_BODY_SECONDS = 5
_MAX_ERROR_BYTES = 64 * 1024
_MAX_ERROR_CHARACTERS = 500

_KEY_HEADERS = {"authorization", "x-api-key"}
_HEADERS = {
    "accept": "text/event-stream, application/json",
    "accept-encoding": "identity",
    "content-type": "application/json",
    "user-agent": "greenroom",
}


async def exchange(
    connections: Connections,
    endpoint: Endpoint,
    path: str,
    *,
    headers: Mapping[str, str],
    body: bytes,
    parser: ReplyParser,
) -> Reply:
    """Make one attempt. A `ModelError` is one short line, with the URL and no credentials."""
    vendor = endpoint.vendor
    if endpoint.is_vendors_own and not (endpoint.key or endpoint.headers.keys() & _KEY_HEADERS):
        raise ModelError(
            f"No API key for {endpoint.url}: set {vendor.key_variable}, "
            f"or set {vendor.url_variable} to use another server.",
            kind=FailureKind.AUTH,
        )
    headers = {**_HEADERS, **headers, **endpoint.headers}
    if endpoint.login:
        headers["authorization"] = f"Basic {endpoint.basic_token}"

    advice = ""
    try:
        async with connections.post(endpoint.url_of(path), headers=headers, body=body) as response:
            if 200 <= response.status < 300:
                return await _read_reply(response, parser)
            failure = await _read_error(response)
            advice = _advice(response.status, endpoint)
    except ModelError as error:
        failure = error
    # Raised out here so that the original, which may quote the key, is not chained to it.
    raise ModelError(
        f"{endpoint.url}: {_one_line(endpoint.redact(str(failure)))}{advice}",
        kind=failure.kind,
        retry_after=failure.retry_after,
    )


async def _read_reply(response: Response, parser: ReplyParser) -> Reply:
    while not parser.done:
        try:
            data = await response.receive_some()
        except ModelError:
            if not parser.complete:
                raise
            data = b""
        if not data:
            return parser.finish()
        parser.feed(data)
    # A connection can be used again only if its body was read to the end.
    with trio.move_on_after(DRAIN_SECONDS), suppress(ModelError):
        while await response.receive_some():
            pass
    return parser.finish()


async def _read_error(response: Response) -> ModelError:
    body = bytearray()
    # The status says enough, should the body never come.
    with trio.move_on_after(_ERROR_BODY_SECONDS), suppress(ModelError):
        while len(body) < _MAX_ERROR_BYTES and (data := await response.receive_some()):
            body += data
    return error_from_response(
        response.status,
        body.decode("utf-8-sig", "replace"),
        retry_after=retry_after(response.headers, now=time.time()),
    )


def _advice(status: int, endpoint: Endpoint) -> str:
    vendor = endpoint.vendor
    if status == 401 and endpoint.login:
        return " (Check the user and password in the URL.)"
    if status == 401 and endpoint.key:
        return f" (Check {vendor.key_variable} or api_key=.)"
    if status in (401, 403) and not endpoint.key and not endpoint.login:
        return f" (No key was sent: set {vendor.key_variable} or pass api_key=.)"
    if status == 404:
        ending = "often ends in /v1" if vendor.url.endswith("/v1") else "goes without /v1"
        return f" (Check the model's name and the base URL, which {ending}.)"
    if 300 <= status < 400:
        return f" (Redirects are not followed: put the final address in {vendor.url_variable}.)"
    return ""


def _one_line(text: str) -> str:
    line = " ".join(text.split(maxsplit=_MAX_ERROR_CHARACTERS))
    if len(line) > _MAX_ERROR_CHARACTERS:
        line = line[:_MAX_ERROR_CHARACTERS] + "..."
    # A server's text must not steer the terminal that shows it.
    return "".join(character if character.isprintable() else "?" for character in line)
