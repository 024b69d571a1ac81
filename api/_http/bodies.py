"""Reading a request's body, within limits of size and time."""

from contextlib import aclosing
from typing import TypeVar

import anyio
import msgspec
from starlette.requests import Request

from greenroom._http.errors import HttpError, invalid

T = TypeVar("T")

MAX_BODY_BYTES = 1_048_576
_READ_SECONDS = 30


async def read_body(request: Request, limit: int = MAX_BODY_BYTES) -> bytes:
    """At most `limit` bytes. Raises `HttpError`, or starlette's `ClientDisconnect`."""
    declared = _declared_length(request)
    if declared is not None and declared > limit:
        raise _too_large(f"the limit of {limit:,} bytes")
    body = bytearray()
    with anyio.move_on_after(_READ_SECONDS):
        async with aclosing(request.stream()) as chunks:
            async for chunk in chunks:
                body += chunk
                if len(body) > limit:
                    raise _too_large(f"the limit of {limit:,} bytes")
                if declared is not None and len(body) > declared:
                    raise _too_large("its Content-Length")
        return bytes(body)
    raise HttpError(408, "request_timeout", f"The body did not arrive in {_READ_SECONDS} seconds.")


def parse_json(body: bytes, kind: type[T]) -> T:
    """Read a body as `kind`, strictly. An empty one counts as `{}`. Raises `HttpError`."""
    try:
        return msgspec.json.decode(body or b"{}", type=kind)
    except msgspec.ValidationError as error:
        raise invalid(f"The body is not as expected: {error}") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise HttpError(400, "invalid_json", f"The body is not JSON in UTF-8: {error}") from None
    except RecursionError:
        raise HttpError(400, "invalid_json", "The body is nested too deeply.") from None


def _declared_length(request: Request) -> int | None:
    if (text := request.headers.get("content-length")) is None:
        return None
    if not (text.isascii() and text.isdigit() and len(text) < 100):
        raise HttpError(400, "invalid_request", "Content-Length must be a number of bytes.")
    return int(text)


def _too_large(bound: str) -> HttpError:
    return HttpError(413, "body_too_large", f"The body is longer than {bound}. Send less.")
