"""Each view: its parameters, what it reads, and what it draws."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeAlias, get_args
from xml.etree.ElementTree import Element

import trio
from attrs import frozen

from greenroom._http.errors import invalid
from greenroom._http.gate import check_may_approve
from greenroom._inspector.reading.family import read_family
from greenroom._inspector.reading.glance import glance_at
from greenroom._inspector.reading.ledger import read_chain
from greenroom._inspector.reading.lists import REQUESTS_PER_PAGE, read_inbox, read_sessions
from greenroom._inspector.reading.steps import read_stretch
from greenroom._inspector.views.inbox import draw_inbox
from greenroom._inspector.views.ledger import draw_ledger
from greenroom._inspector.views.runs import draw_runs
from greenroom._inspector.views.session import TABS, Pane, draw_session
from greenroom._inspector.views.sessions import draw_sessions
from greenroom._inspector.views.story import draw_story
from greenroom._inspector.visit import Visit
from greenroom.actors._past.listing import not_found
from greenroom.effects._stores.browsing import SessionQuery, TreeState
from greenroom.effects._stores.records import NEVER, SessionKey

Tree: TypeAlias = tuple[str, dict[str, str], str, list["Tree"]]
"""An element's tag, attributes, text and children. The browser never parses markup of ours."""


@frozen(kw_only=True)
class Page:
    """What the browser gets. There is no `tree` if it has already seen this `stamp`.

    `waiting` counts the open requests, and `viewer` says who is looking.
    """

    tree: Tree | None
    stamp: str
    waiting: str
    viewer: str


@frozen
class _Reading:
    draw: Callable[[], Element] | None
    stamp: str = ""


async def page_of(view: str, visit: Visit) -> Page:
    """One of the `VIEWS`."""
    link, reading = visit.runtime._link, await VIEWS[view](visit)
    return Page(
        tree=await link.on_trio(_drawn, reading.draw) if reading.draw else None,
        stamp=reading.stamp,
        waiting=await _count_waiting(visit) if visit.identity.may_approve else "",
        viewer=_viewer(visit),
    )


async def _sessions(visit: Visit) -> _Reading:
    query = SessionQuery(
        before=visit.number("before", NEVER),
        text=visit.label("text") or "",
        state=visit.choice("state", get_args(TreeState)),
    )
    found = await visit.runtime._link.call(read_sessions, visit.runtime.tenant, query)
    return _Reading(partial(draw_sessions, found, query, visit.runtime.tenant))


async def _approvals(visit: Visit) -> _Reading:
    check_may_approve(visit.identity)
    after = visit.number("after", 0)
    found = await visit.runtime._link.call(read_inbox, visit.runtime.tenant, after)
    return _Reading(partial(draw_inbox, found, after, visit.identity))


async def _session(visit: Visit) -> _Reading:
    call, viewer = visit.runtime._link.call, visit.runtime.tenant
    tab, until = visit.choice("tab", TABS) or TABS[0], visit.number("until", NEVER)
    if (id := visit.label("id")) is None:
        raise invalid("Give the id of a session.")
    root = SessionKey(visit.label("tenant") or viewer, id)
    if not root.visible_to(viewer):
        raise not_found(root)
    glance = await call(glance_at, root)
    if glance.stamp == visit.query.get("seen"):
        return _Reading(None, glance.stamp)

    family = await call(read_family, glance)
    member = visit.label("member") or id
    if (node := family.by_id.get(member)) is None:
        raise not_found(SessionKey(root.tenant, member))
    pane: Pane
    if tab == "ledger":
        pane = partial(draw_ledger, chain=await call(read_chain, node.key), until=until)
    elif tab == "runs":
        pane = partial(draw_runs, until=until, identity=visit.identity)
    else:
        pane = partial(draw_story, stretch=await call(read_stretch, node, until))
    return _Reading(partial(draw_session, family, node, tab, pane, visit.identity), glance.stamp)


VIEWS: dict[str, Callable[[Visit], Awaitable[_Reading]]] = {
    "sessions": _sessions,
    "approvals": _approvals,
    "session": _session,
}


async def _drawn(draw: Callable[[], Element]) -> Tree:
    """In a thread, since a large timeline would hold up the sessions on this loop."""
    return await trio.to_thread.run_sync(lambda: _tree(draw()))


def _tree(element: Element) -> Tree:
    return element.tag, element.attrib, element.text or "", [_tree(child) for child in element]


async def _count_waiting(visit: Visit) -> str:
    inbox = await visit.runtime._link.call(read_inbox, visit.runtime.tenant, 0)
    return f"{REQUESTS_PER_PAGE}+" if inbox.newer else str(len(inbox.questions) or "")


def _viewer(visit: Visit) -> str:
    identity, tenant = visit.identity, visit.runtime.tenant
    scope = "All tenants" if tenant is None else f"Tenant {tenant}"
    rights = None if identity.may_approve else "read only"
    return " · ".join(filter(None, [identity.name, scope, rights]))
