"""Listing and answering requests for approval."""

from greenroom._http.errors import HttpError, refusing_bad_values
from greenroom._http.gate import check_may_approve
from greenroom._http.paging import oldest_approvals
from greenroom._server import shapes
from greenroom._server.exchange import Exchange
from greenroom._server.receipts import once
from greenroom._server.showing import page_of
from greenroom.actors._approvals.requests import ApprovalRequest, request_of
from greenroom.actors._runtime.core import Core
from greenroom.effects._stores.errors import ApprovalClosed


async def list_approvals(
    exchange: Exchange, query: shapes.PageQuery
) -> shapes.Page[ApprovalRequest]:
    """The open requests, oldest first. Only an approver may see them."""
    check_may_approve(exchange.identity)
    return await exchange.runtime._link.call(_oldest, exchange.runtime.tenant, query)


async def get_approval(exchange: Exchange, _: None) -> ApprovalRequest:
    """An open request. Only an approver may see it."""
    check_may_approve(exchange.identity)
    return await exchange.runtime._link.call(_find, exchange.runtime.tenant, exchange.id)


async def approve(exchange: Exchange, answer: shapes.Approve) -> shapes.Receipt:
    """Let a call run, as it is or with other arguments."""
    identity = exchange.identity
    check_may_approve(identity)

    async def decide(token: str | None) -> str:
        if (needed := (await get_approval(exchange, None)).level) > identity.level:
            problem = f"This request needs level {needed}, and the caller has {identity.level}."
            raise HttpError(403, "level_too_low", f"{problem} It is still pending.")
        with refusing_bad_values():
            await exchange.runtime.approvals.approve(
                exchange.id,
                arguments=answer.arguments,
                by=identity.name,
                level=identity.level,
                standing=answer.standing,
            )
        return exchange.id

    return shapes.Receipt(await once(exchange, "approve", decide))


async def deny(exchange: Exchange, answer: shapes.Deny) -> shapes.Receipt:
    """Refuse a call."""
    identity = exchange.identity
    check_may_approve(identity)

    async def decide(token: str | None) -> str:
        with refusing_bad_values():
            await exchange.runtime.approvals.deny(
                exchange.id, reason=answer.reason, by=identity.name
            )
        return exchange.id

    return shapes.Receipt(await once(exchange, "deny", decide))


async def _oldest(
    core: Core, viewer: str | None, query: shapes.PageQuery
) -> shapes.Page[ApprovalRequest]:
    part = await oldest_approvals(core, viewer, query.cursor or 0, query.limit)
    is_open = core.services.approvals.is_open
    return page_of([request_of(each) for each in part.items if is_open(each)], part.next)


async def _find(core: Core, viewer: str | None, id: str) -> ApprovalRequest:
    found = await core.services.store.approval(id)
    if found and found.run.session.visible_to(viewer) and core.services.approvals.is_open(found):
        return request_of(found)
    raise ApprovalClosed(id)
