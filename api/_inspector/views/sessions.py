"""The list of conversations."""

from typing import get_args
from xml.etree.ElementTree import Element

from greenroom._inspector.reading.lists import SessionsPage
from greenroom._inspector.views import parts
from greenroom._inspector.views.standings import SESSION_STATES
from greenroom._inspector.visit import address, address_of
from greenroom._timeline.markup import add
from greenroom.actors._past.listing import SessionInfo
from greenroom.effects._stores.browsing import SessionQuery, TreeState
from greenroom.effects._stores.records import NEVER, SessionKey

_STATES = [state for state in SESSION_STATES if state in get_args(TreeState)]


def draw_sessions(page: SessionsPage, query: SessionQuery, viewer: str | None) -> Element:
    """A page of them, under the search and the filter."""
    view = parts.new_view("sessions", "Sessions")
    _add_filters(add(view, "header", "heading"), query)
    if page.sessions:
        has_tenants = viewer is None and any(info.tenant for info in page.sessions)
        _add_rows(view, page.sessions, has_tenants)
    elif query == SessionQuery():
        advice = "Each conversation appears here as soon as its first run is stored."
        parts.add_empty(view, "No sessions yet", advice)
    else:
        advice = "The search looks for part of an id, and tells upper case from lower."
        parts.add_empty(view, "No session matches", advice if query.text else "Try another state.")

    def page_before(number: int | None) -> str:
        return address("sessions", text=query.text, state=query.state, before=number)

    newest = page_before(None) if query.before != NEVER else None
    older = page_before(page.older) if page.older else None
    parts.add_pager(view, {"Newest": newest, "Older": older})
    return view


def _add_filters(header: Element, query: SessionQuery) -> None:
    add(header, "h1", text="Sessions")
    states = add(header, "nav", "segments", aria_label="State")
    for state in (None, *_STATES):
        href = address("sessions", text=query.text, state=state)
        parts.add_link(states, (state or "all").capitalize(), href, is_current=state == query.state)
    search = add(header, "input", id="search", type="search", value=query.text, spellcheck="false")
    search.attrib |= {"placeholder": "Search by id", "aria-label": "Search by id"}


def _add_rows(view: Element, sessions: list[SessionInfo], has_tenants: bool) -> None:
    columns = {
        "Session": "",
        "State": "",
        "Agent": "optional",
        **({"Tenant": "optional"} if has_tenants else {}),
        "Messages": "number optional",
        "Last active": "number",
    }
    body = parts.add_table(view, "Sessions, newest first", columns)
    for info in sessions:
        href = address_of(SessionKey(info.tenant, info.id))
        row = add(body, "tr", "linked", data_key=href)
        add(add(row, "td", "wide"), "a", "id", info.id, href=href, data_stop="")
        parts.add_badge(add(row, "td"), SESSION_STATES[info.state])
        add(row, "td", "optional", info.agent or "")
        if has_tenants:
            add(row, "td", "optional", info.tenant or "")
        add(row, "td", "number optional", f"{info.message_count:,}")
        parts.add_time(add(row, "td", "number faint"), info.updated_at, relative=True)
