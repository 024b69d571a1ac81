"""Puts a timeline on one page that needs nothing else and may load nothing else."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

from greenroom._timeline.axis import Scale
from greenroom._timeline.chart import draw_chart
from greenroom._timeline.markup import add
from greenroom._timeline.parts import Lane, Timeline
from greenroom._timeline.shapes import draw_icon

_LEGEND = {
    "span": {"run": "run", "model": "model call", "tool": "tool call", "approval": "approval"},
    "status": {
        "ok": "ok",
        "failed": "failed",
        "cancelled": "cancelled",
        "frozen": "frozen by a crash",
        "open": "unfinished",
    },
    "mark": {
        "fault": "fault",
        "cancel": "cancel",
        "spread": "cancel from parent",
        "crash": "crash",
        "resume": "resumed",
        "note": "change of course",
    },
}
_HINT = (
    "Left to right is the order of events. The clock moves only in the shaded bands. "
    "Hover or use the arrow keys for details."
)


def render(timeline: Timeline) -> str:
    """The HTML of the page. The same timeline gives the same text."""
    script = _source("chart.js")
    html = new_page(timeline.title, script=script)
    body = add(html, "body")
    _add_header(body, timeline)
    if timeline.story:
        _add_story(body, timeline.story)
    if timeline.lanes:
        add_timeline(add(body, "main"), timeline.lanes)
        add(body, "div", id="details", role="tooltip", hidden="")
        add(body, "script", text=script)
    else:
        add(body, "p", "hint", "No run was started.")
    return text_of(html)


def new_page(title: str, *, more_style: str = "", script: str = "") -> Element:
    """One with a head and no body. It may run only that `script`, which the caller adds."""
    style = _source("chart.css", "page.css") + more_style
    html = Element("html", lang="en")
    head = add(html, "head")
    add(head, "meta", charset="utf-8")
    add(head, "meta", http_equiv="Content-Security-Policy", content=_policy(style, script))
    add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    add(head, "title", text=f"{title} · Greenroom")
    add(head, "style", text=style)
    return html


def text_of(page: Element) -> str:
    """The HTML of a whole page."""
    return f"<!doctype html>\n{tostring(page, encoding='unicode', method='html')}\n"


def add_timeline(parent: Element, lanes: Sequence[Lane], scale: Scale = Scale()) -> None:
    """Append the chart and its legend to a page that has `chart.css`, `chart.js` and `#details`."""
    draw_chart(parent, lanes, scale)
    _add_legend(parent, _names_in(lanes))


def _source(*names: str) -> str:
    folder = files("greenroom._timeline")
    return "".join(folder.joinpath(name).read_text(encoding="utf-8") for name in names)


def _policy(style: str, script: str) -> str:
    scripts = _hash(script) if script else "'none'"
    return (
        f"default-src 'none'; style-src {_hash(style)}; script-src {scripts}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _add_header(body: Element, timeline: Timeline) -> None:
    header = add(body, "header")
    add(header, "h1", text=timeline.title)
    summary = add(header, "ul", "summary")
    for fact in timeline.summary:
        add(summary, "li", text=fact)
    add(header, "button", text="Next fault or cancel", id="next", type="button", hidden="")


def _add_story(body: Element, story: str) -> None:
    block = add(body, "pre", "story")
    for line in story.splitlines(keepends=True):
        add(block, "span" if line.startswith(" ") else "b", text=line)


def _names_in(lanes: Sequence[Lane]) -> set[str]:
    """The kinds and statuses that occur, which are all that the legend needs to explain."""
    names: set[str] = set()
    for lane in lanes:
        names.update(mark.kind for mark in lane.marks)
        for span in lane.spans:
            names.update((span.kind, span.status), (mark.kind for mark in span.cancels))
    return names


def _add_legend(main: Element, names: set[str]) -> None:
    legend = add(main, "div", "legend", role="group", aria_label="Legend")
    for family, entries in _LEGEND.items():
        group = add(legend, "ul")
        for name in filter(names.__contains__, entries):
            entry = add(group, "li", f"{family} {name}")
            key = add(entry, "svg", width=20, height=20, aria_hidden="true")
            add(key, "rect", "body", x=1, y=1, width=18, height=18, rx=9 if family == "mark" else 4)
            draw_icon(key, name, 10, 10)
            add(entry, "span", text=entries[name])
    add(main, "p", "hint", _HINT)
