"""How a request is refused."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from starlette.responses import Response

from greenroom._http.replies import json_response
from greenroom.actors._errors import RunNotFound, RuntimeClosed, SessionBusy, UnknownAgent
from greenroom.actors._past.errors import SessionNotFound
from greenroom.effects._stores.errors import ApprovalClosed, InboxFull, StoreError

_logger = logging.getLogger("greenroom.http")

NO_RETRY = {"X-Should-Retry": "false"}
"""OpenAI's clients send a failed request again unless they get this, which would start a run."""

_REFUSALS: dict[type[Exception], tuple[int, str]] = {
    RunNotFound: (404, "run_not_found"),
    SessionNotFound: (404, "session_not_found"),
    SessionBusy: (409, "session_busy"),
    UnknownAgent: (409, "unknown_agent"),
    InboxFull: (429, "inbox_full"),
}


class HttpError(Exception):
    """Ends a request. `code` is for programs; the message names the cause and the fix."""

    def __init__(
        self, status: int, code: str, message: str, *, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.headers = dict(headers or {})
        if status in (429, 503):
            self.headers.setdefault("Retry-After", "1")

    def body(self) -> dict[str, dict[str, str]]:
        """The one shape of an error."""
        return {"error": {"code": self.code, "message": str(self)}}

    def response(self) -> Response:
        """What the client gets."""
        return json_response(self.body(), status=self.status, headers=self.headers)


def refusal_for(error: Exception) -> HttpError:
    """What a client is told of an exception. One that is not the client's fault is logged."""
    if isinstance(error, HttpError):
        return error
    if isinstance(error, RuntimeClosed):
        return shutting_down()
    if isinstance(error, ApprovalClosed):
        # Another tenant's must look like one that never was, and so must one that is answered.
        message = "The request is unknown, or no longer open: answered, expired, or its run ended."
        return HttpError(404, "approval_closed", message)
    for kind, (status, code) in _REFUSALS.items():
        if isinstance(error, kind):
            return HttpError(status, code, str(error))
    _logger.error("A request failed", exc_info=error)
    if isinstance(error, StoreError):
        return HttpError(503, "store_unavailable", "The store failed. Try again shortly.")
    message = f"The server raised {type(error).__name__}. Its log has the traceback."
    return HttpError(500, "internal_error", message)


@contextmanager
def refusing_bad_values() -> Iterator[None]:
    """Around a call that checks what the client sent, whose refusal is then no bug of ours."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise invalid(str(error)) from None


def invalid(message: str) -> HttpError:
    """The refusal of a value in a request."""
    return HttpError(422, "invalid_request", message)


def no_such_path() -> HttpError:
    """The refusal of a path that no route has."""
    return HttpError(404, "not_found", "There is nothing at this path. See openapi.json.")


def not_allowed(*methods: str) -> HttpError:
    """The refusal of a path that takes only these methods."""
    allowed = ", ".join(methods)
    message = f"This path takes only {allowed}."
    return HttpError(405, "method_not_allowed", message, headers={"Allow": allowed})


def shutting_down() -> HttpError:
    """The refusal of a server that is stopping."""
    return HttpError(503, "shutting_down", "The server is shutting down. Try again shortly.")


def interrupted() -> HttpError:
    """The reply to a request that was under way when the server stopped, and may have acted."""
    problem = "The server stopped before it could answer. With a store, a run that began goes on."
    fix = "Follow it by its id, or send this again with the same Idempotency-Key."
    return HttpError(503, "interrupted", f"{problem} {fix}", headers=NO_RETRY)
