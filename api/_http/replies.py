"""JSON replies."""

from collections.abc import Mapping

import msgspec
from starlette.responses import Response

# A reply holds one tenant's text: no cache may keep it, and no browser may take it for a page.
PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


def json_response(
    value: object, *, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    """`value` is anything that msgspec encodes, attrs classes included."""
    headers = {**PRIVATE, **(headers or {})}
    return Response(msgspec.json.encode(value), status, headers, "application/json")
