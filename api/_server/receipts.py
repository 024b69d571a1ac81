"""`Idempotency-Key`: a request that is sent again acts once, and gets its first receipt back.

The key is bound to its request in the store before the act, and the receipt is stored after it. A
crash can come between. So each act is itself safe to repeat, given the same *token*, and a retry
that finds no receipt acts again.
"""

import hashlib
from collections.abc import Awaitable, Callable
from typing import TypeAlias
from weakref import WeakValueDictionary

import anyio
import msgspec

from greenroom._http.errors import HttpError, refusal_for
from greenroom._server.exchange import KEY_HEADER, Exchange
from greenroom.actors._runtime.core import Core
from greenroom.actors._runtime.link import Link
from greenroom.effects._idempotency.records import (
    KEY_FORM,
    BeginKey,
    Claim,
    EndKey,
    Key,
    KeyState,
    KeyTaken,
    Replay,
)

Act: TypeAlias = Callable[[str | None], Awaitable[str]]
"""Takes the token, if there is a key, and gives a receipt: the id of what it made or changed."""

_LIFETIME_MS = 24 * 3600 * 1000
_turns: WeakValueDictionary[tuple[Link, Key], anyio.Lock] = WeakValueDictionary()


async def once(exchange: Exchange, operation: str, act: Act) -> str:
    """The receipt of `act`, now or from an earlier request. A refusal leaves the key free."""
    if (claim := _claim_of(exchange, operation)) is None:
        return await act(None)
    link = exchange.runtime._link
    # A duplicate that comes while the first is acting waits for its receipt.
    async with _turns.setdefault((link, claim.key), anyio.Lock()):
        if (receipt := await link.call(_begin, claim)) is not None:
            return receipt
        try:
            receipt = await act(claim.token)
        except Exception as error:
            refusal = refusal_for(error)
            if refusal.status < 500 or refusal.code == "overloaded":
                await link.call(_end, claim, None)
            raise refusal from None
        await link.call(_end, claim, receipt)
    return receipt


def _claim_of(exchange: Exchange, operation: str) -> Claim | None:
    if (value := exchange.key) is None:
        return None
    if not KEY_FORM.fullmatch(value):
        message = f"An {KEY_HEADER} is 1 to 255 ASCII characters without spaces, such as a UUID."
        raise HttpError(400, "idempotency_key_invalid", message)
    key = Key(tenant=exchange.runtime.tenant, namespace="http", tool="(request)", value=value)
    digest = _digest(operation, exchange.id, _canonical(exchange.body))
    token = _digest(key.tenant, value, digest)
    return Claim(key=key, token=token, digest=digest, lifetime_ms=_LIFETIME_MS)


def _canonical(body: bytes) -> bytes:
    """The same for the same JSON, however it was laid out."""
    try:
        return msgspec.json.encode(msgspec.json.decode(body or b"{}"), order="sorted")
    except (ValueError, RecursionError):
        return body  # A field that its route ignores may hold anything.


def _digest(*values: str | bytes | None) -> str:
    return hashlib.blake2b(msgspec.json.encode(values), digest_size=16).hexdigest()


async def _begin(core: Core, claim: Claim) -> str | None:
    """Bind the key to this request, and give the receipt if there is one."""
    services = core.services
    now_ms = services.host.now_ms()
    holder = await services.store.claim_on(claim.key, now_ms)
    if holder is None:
        try:
            await services.journal.submit(BeginKey(claim=claim, at_ms=now_ms)).wait()
            return None
        except KeyTaken as taken:
            holder = taken.holder
    if holder.digest != claim.digest:
        message = f"This {KEY_HEADER} came with another request before. Use a new key for each."
        raise HttpError(409, "idempotency_conflict", message)
    return holder.replay.text if holder.replay else None


async def _end(core: Core, claim: Claim, receipt: str | None) -> None:
    services = core.services
    end = EndKey(
        token=claim.token,
        at_ms=services.host.now_ms(),
        state=None if receipt is None else KeyState.COMPLETED,
        replay=None if receipt is None else Replay(text=receipt),
    )
    await services.journal.submit(end).wait()
