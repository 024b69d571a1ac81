"""One request that calls a tool."""

from functools import partial

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from greenroom._http.bodies import read_body
from greenroom._http.errors import HttpError
from greenroom._http.identity import Identity
from greenroom._http.replies import PRIVATE, json_response
from greenroom._http.waiting import while_connected
from greenroom._serving.calls import ServedCall, refusal
from greenroom._serving.http.statuses import status_of
from greenroom._serving.replies import reply_of
from greenroom._serving.service import ToolService, deadline_from
from greenroom.effects._admission.results import CallResult, Stage

DEADLINE = "X-Greenroom-Deadline"
DRY_RUN = "X-Greenroom-Dry-Run"
REASON = "X-Greenroom-Error"


async def call_tool(service: ToolService, caller: Identity, request: Request) -> Response:
    """The client's disconnect cancels the call. Raises `HttpError`."""
    toolbox = service.toolbox
    if (tool := toolbox.tools.get(request.path_params["name"])) is None:
        raise HttpError(404, "tool_unknown", "There is no such tool. GET /tools lists them.")
    if request.method != toolbox.method:
        return _without_body(405, f"Call a tool with {toolbox.method}.", Allow=toolbox.method)
    deadline, dry_run = _deadline(request), _dry_run(request)
    try:
        body = await read_body(request, toolbox.max_bytes)
    except HttpError as error:
        return _without_body(error.status, str(error))
    if (text := _json_text(body)) is None:
        message = "The body is not JSON in UTF-8. Send the arguments as an object, or {} for none."
        return _response(refusal("input_invalid", Stage.INPUT, message))

    call = ServedCall(tool=tool, arguments_json=text, dry_run=dry_run, deadline=deadline)
    if await request.is_disconnected():
        raise ClientDisconnect
    return _response(await while_connected(request, partial(service.call, caller, call)))


def _response(result: CallResult) -> Response:
    reply, status = reply_of(result), status_of(result)
    if result.images:
        reply["images"] = result.images
    headers = {"Retry-After": "1"} if status == 503 else None
    return json_response(reply, status=status, headers=headers)


def _without_body(status: int, reason: str, **headers: str) -> Response:
    """The refusal of a request that was not read, and so has no result."""
    return Response(status_code=status, headers={**PRIVATE, REASON: reason, **headers})


def _json_text(body: bytes) -> str | None:
    try:
        msgspec.json.decode(body, type=msgspec.Raw)
        return body.decode()
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None


def _deadline(request: Request) -> float | None:
    sent = request.headers.getlist(DEADLINE)
    try:
        return deadline_from(",".join(sent) if sent else None)
    except ValueError as error:
        raise HttpError(400, "malformed_deadline", str(error)) from None


def _dry_run(request: Request) -> bool:
    # Whoever meant to rehearse must not act because of a misspelling.
    sent = ",".join(request.headers.getlist(DRY_RUN) or ["false"]).lower()
    if sent not in ("true", "false"):
        raise HttpError(400, "invalid_request", f"{DRY_RUN} is true or false.")
    return sent == "true"
