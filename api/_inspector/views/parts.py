"""The pieces that several views have."""

from datetime import UTC, datetime
from xml.etree.ElementTree import Element

from greenroom._inspector.views.standings import Standing
from greenroom._inspector.views.wording import path_text
from greenroom._timeline.markup import add
from greenroom.effects._stores.records import RunRequest


def new_view(name: str, title: str) -> Element:
    """The root of a view. The browser updates an element in place for as long as its key lasts."""
    return add(Element("main"), "div", f"view {name}-view", data_key=name, data_title=title)


def add_badge(parent: Element, standing: Standing) -> None:
    """Where something stands, in words and in colour."""
    add(parent, "span", f"badge {standing.tone}", standing.words)


def add_time(parent: Element, at: datetime | float, *, relative: bool = False) -> None:
    """A moment, or milliseconds since the epoch. The browser words it, in the reader's zone."""
    moment = at if isinstance(at, datetime) else datetime.fromtimestamp(at / 1000, UTC)
    stamp = moment.isoformat(timespec="milliseconds")
    add(parent, "time", "relative" if relative else "", datetime=stamp)


def add_table(parent: Element, label: str, columns: dict[str, str]) -> Element:
    """A table whose `columns` are headings with their classes. Gives its body."""
    table = add(add(parent, "div", "card scrolls", data_key="table"), "table", aria_label=label)
    headings = add(add(table, "thead"), "tr")
    for heading, classes in columns.items():
        add(headings, "th", classes, heading, scope="col")
    return add(table, "tbody")


def add_empty(parent: Element, heading: str, advice: str) -> None:
    """What stands in place of an empty list."""
    box = add(parent, "div", "card empty", data_key="empty")
    add(box, "h2", text=heading)
    add(box, "p", text=advice)


def add_notice(parent: Element, tone: str, heading: str, text: str) -> Element:
    """Something that the reader should not miss."""
    notice = add(parent, "div", f"notice {tone}", data_key=heading)
    add(notice, "strong", text=heading)
    add(notice, "p", text=text)
    return notice


def add_pager(parent: Element, links: dict[str, str | None], place: str = "") -> None:
    """The `links` that have an address, by their labels."""
    if any(links.values()):
        pager = add(parent, "nav", "pager", aria_label="Pages", data_key="pager")
        add(pager, "span", "faint", place)
        for label, href in links.items():
            if href:
                add(pager, "a", "button", label, href=href, data_key=label)


def add_link(parent: Element, text: str, href: str, *, is_current: bool = False) -> Element:
    """One of a set of links, of which one is where the reader is."""
    return add(parent, "a", text=text, href=href, aria_current="page" if is_current else "false")


def add_action(parent: Element, dialog: str, label: str, id: str, subject: str) -> None:
    """A button that opens a dialog about the request or run `id`, which `subject` describes."""
    data = {"data_dialog": dialog, "data_id": id, "data_subject": subject}
    add(parent, "button", text=label, type="button", data_key=f"{dialog} {id}", **data)


def add_cancel(parent: Element, run: RunRequest) -> None:
    """The button that cancels a run."""
    label = "Cancel sub-agent" if run.parent_id else "Cancel run"
    subject = f"The run of {path_text(run.path)} in {run.root.id}"
    add_action(parent, "cancel", label, run.id, subject)
