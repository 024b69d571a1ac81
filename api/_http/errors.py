"""How a request is refused."""

from collections.abc import Mapping

from starlette.responses import Response

from greenroom._http.replies import json_response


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
