"""What a person can do: approve, deny and cancel. Each is stored before it is acknowledged."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import anyio
import msgspec

from greenroom._http.bodies import parse_json
from greenroom._http.errors import invalid, refusing_bad_values
from greenroom._http.gate import check_may_approve
from greenroom._http.identity import Identity
from greenroom.actors._errors import UnknownAgent
from greenroom.actors._runtime.past import store_cancels
from greenroom.actors._runtime.runtime import Runtime

_CANCEL_SECONDS = 3.0


class _Approval(msgspec.Struct, forbid_unknown_fields=True):
    id: str
    arguments: str | None = None
    """The editor's text. A browser that parsed it would round the large numbers."""


class _Denial(msgspec.Struct, forbid_unknown_fields=True):
    id: str
    reason: str = ""


class _Cancel(msgspec.Struct, forbid_unknown_fields=True):
    id: str


async def act(action: str, body: bytes, runtime: Runtime, identity: Identity) -> str:
    """Do one of the `ACTIONS`, and say what came of it."""
    check_may_approve(identity)
    with refusing_bad_values():
        return await ACTIONS[action](body, runtime, identity)


async def _approve(body: bytes, runtime: Runtime, identity: Identity) -> str:
    asked = parse_json(body, _Approval)
    edit = None if asked.arguments is None else _parsed(asked.arguments)
    await runtime.approvals.approve(
        asked.id, arguments=edit, by=identity.name, level=identity.level
    )
    return "Approved." if edit is None else "Approved with your arguments."


async def _deny(body: bytes, runtime: Runtime, identity: Identity) -> str:
    asked = parse_json(body, _Denial)
    await runtime.approvals.deny(asked.id, reason=asked.reason.strip() or None, by=identity.name)
    return "Denied."


async def _cancel(body: bytes, runtime: Runtime, identity: Identity) -> str:
    run = await runtime.get_run(parse_json(body, _Cancel).id)
    # Apart from the wait, so that giving that up leaves no doubt that it is stored.
    await runtime._link.call(store_cancels, [run.id])
    with anyio.move_on_after(_CANCEL_SECONDS), suppress(UnknownAgent):
        outcome = await run.cancel()
        return "Cancelled." if outcome.cancel_reason else "The run had already ended."
    return "The cancel is stored. The run ends when the process that has it has stopped it."


ACTIONS: dict[str, Callable[[bytes, Runtime, Identity], Awaitable[str]]] = {
    "approve": _approve,
    "deny": _deny,
    "cancel": _cancel,
}


def _parsed(text: str) -> dict[str, Any]:
    try:
        arguments = json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise invalid(f"The arguments are not JSON. At {place}: {error.msg}.") from None
    except RecursionError:
        raise invalid("The arguments are nested too deeply.") from None
    if not isinstance(arguments, dict):
        raise invalid('The arguments must be one JSON object, as in {"cents": 1200}.')
    return arguments
