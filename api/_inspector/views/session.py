"""One session: its place in its tree, what it has used, what it waits for, and one pane."""

from collections.abc import Callable
from typing import TypeAlias
from xml.etree.ElementTree import Element

from greenroom._http.identity import Identity
from greenroom._inspector.reading.family import Family, Node
from greenroom._inspector.views import parts
from greenroom._inspector.views.inbox import add_question
from greenroom._inspector.views.standings import SESSION_STATES
from greenroom._inspector.views.tree import add_tree
from greenroom._inspector.views.wording import money, path_text
from greenroom._inspector.visit import address_of
from greenroom._timeline import counted
from greenroom._timeline.markup import add
from greenroom.kernel import Usage

TABS = ("conversation", "runs", "ledger")
Pane: TypeAlias = Callable[[Element, Family, Node], None]

_MOST_REQUESTS = 3
_MOST_DOUBTS = 10
_STOPPED = "No process has it. It goes on when a runtime that has its agent calls resume()."
_IN_DOUBT = (
    "Such a call had started, and may or may not have taken effect. "
    "Find out, then settle it with --happened or --did-not-happen."
)
_INCOMPLETE = "A fork or an import is making it, or was cut short."


def draw_session(family: Family, node: Node, tab: str, pane: Pane, identity: Identity) -> Element:
    """The session `node` of a tree, with the `pane` of a `tab`."""
    root = family.root.key
    view = parts.new_view("session", root.id)
    _add_heading(add(view, "header", "heading"), family, identity)
    add_tree(view, family, node, tab)

    column = add(view, "div", "column", data_key=address_of(root, node.key.id))
    _add_notices(column, family, identity)
    _add_usage(add(column, "dl", "card figures", data_key="usage"), node.usage)
    if identity.may_approve:
        _add_requests(column, family, node, identity)

    tabs = add(column, "nav", "tabs", aria_label="Parts of the session", data_key="tabs")
    for name in TABS:
        href = address_of(root, node.key.id, tab=None if name == TABS[0] else name)
        parts.add_link(tabs, name.capitalize(), href, is_current=name == tab)
    pane(add(column, "div", "pane", data_key=tab), family, node)
    return view


def _add_heading(header: Element, family: Family, identity: Identity) -> None:
    info = family.glance.info
    add(header, "h1", "id", info.id)
    parts.add_badge(header, SESSION_STATES[info.state])
    facts = add(header, "p", "faint")
    add(facts, "span", text=f"Tenant {info.tenant} · active " if info.tenant else "Active ")
    parts.add_time(facts, info.updated_at, relative=True)
    if info.wakes_at:
        add(facts, "span", text=" · wakes ")
        parts.add_time(facts, info.wakes_at, relative=True)
    if identity.may_approve and (runs := family.root.unfinished):
        parts.add_cancel(header, runs[0].request)


def _add_notices(column: Element, family: Family, identity: Identity) -> None:
    glance = family.glance
    if family.fault:
        text = family.fault if identity.tenant is None else "Its operator can see why."
        parts.add_notice(column, "bad", "This session cannot be resumed", text)
    elif glance.info.state == "stopped":
        parts.add_notice(column, "held", "This session has work to do", _STOPPED)
    elif glance.info.state == "incomplete":
        parts.add_notice(column, "held", "This session is incomplete", _INCOMPLETE)
    if glance.doubts:
        heading = f"{counted(len(glance.doubts), 'call')} in doubt"
        notice = parts.add_notice(column, "halted", heading, _IN_DOUBT)
        for each in glance.doubts[:_MOST_DOUBTS]:
            line = add(notice, "p", data_key=each.doubt.id)
            add(line, "span", text=f"{each.doubt.call.name} by {path_text(each.run.path)}: ")
            add(line, "code", text=f"greenroom settle STORE {each.doubt.id}")


def _add_requests(column: Element, family: Family, node: Node, identity: Identity) -> None:
    beneath = {each.key.id for each in node.with_descendants()}
    questions = [each for each in family.glance.questions if each.request.session_id in beneath]
    for question in questions[:_MOST_REQUESTS]:
        add_question(column, question, identity)
    if more := len(questions[_MOST_REQUESTS:]):
        text = f"And {counted(more, 'more request')}"
        add(column, "p", "faint", f"{text}, shown as these are answered.", data_key="more")


def _add_usage(figures: Element, usage: Usage) -> None:
    cached = f"{usage.cached_tokens:,} cached" if usage.cached_tokens else ""
    shown = [
        ("Cost", money(usage.cost), "no prices set" if usage.cost is None and usage.tokens else ""),
        ("Input tokens", f"{usage.input_tokens:,}", cached),
        ("Output tokens", f"{usage.output_tokens:,}", ""),
        ("Model calls", f"{usage.model_calls:,}", ""),
        ("Tool calls", f"{usage.tool_calls:,}", ""),
        ("Sub-agents", f"{usage.sub_agents:,}", ""),
        *((axis, f"{amount:,.10g}", "spent by tools") for axis, amount in usage.spend.items()),
    ]
    for name, figure, remark in shown:
        group = add(figures, "div")
        add(group, "dt", text=name)
        add(add(group, "dd", text=figure), "small", text=remark)
