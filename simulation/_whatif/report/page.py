"""A forecast as one page that needs nothing else and may load nothing else."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

from greenroom._timeline.markup import add
from greenroom._timeline.page import new_page, text_of
from greenroom.simulation._whatif.report import charts, tables
from greenroom.simulation._whatif.report.figures import Figures
from greenroom.simulation._whatif.report.graph import MOST_BOXES, draw_graph
from greenroom.simulation._whatif.report.style import STYLE

_BAR = 44
_ABOUT_OVERVIEW = "Time and cost are for each run, however it ended. ± gives a 95% interval."
_ABOUT_QUEUES = (
    "In use is the mean number of calls being served, and busy is the share of the limit that "
    "is taken. Failed counts attempts, and for people denials."
)
_ABOUT_PATH = (
    "The chain of calls and waits that made each run as long as it was, for the mean run. "
    "Work that ran beside something slower is not on it."
)
_ABOUT_GRAPH = (
    "Each step, with its own part of the critical path. A solid arrow leads to a step that waits "
    "for it, and a dashed one to a step that it starts."
)


def render(everyone: Sequence[Figures], method: str) -> str:
    """The HTML of the page. The same figures give the same text."""
    title = f"What if: {everyone[0].agent}"
    html = new_page(title, more_style=STYLE)
    body = add(html, "body")
    header = add(body, "header")
    add(header, "h1", text=title)
    add(header, "span", "summary", method)
    main = add(body, "main")
    _add_warnings(main, everyone)
    _add_table(_section(main, "Time and cost", _ABOUT_OVERVIEW), tables.overview(everyone))
    _add_charts(main, everyone)
    _add_table(_section(main, "Queues", _ABOUT_QUEUES), tables.queues(everyone))
    _add_table(_section(main, "Where the time goes", _ABOUT_PATH), tables.critical_path(everyone))
    if any(len(figures.graph) > 1 for figures in everyone):
        _add_graphs(_section(main, "Steps", _ABOUT_GRAPH), everyone)
    return text_of(html)


def _section(parent: Element, title: str, about: str) -> Element:
    section = add(parent, "section")
    add(section, "h2", text=title)
    add(section, "p", "hint", about)
    return section


def _add_warnings(main: Element, everyone: Sequence[Figures]) -> None:
    for figures in everyone:
        if figures.warnings:
            block = add(main, "aside", "warning" if figures.is_steady else "warning grave")
            add(block, "b", text=figures.name)
            for warning in figures.warnings:
                add(block, "p", text=warning)


def _add_table(section: Element, table: tables.Table) -> None:
    element = add(add(section, "div", "scroller"), "table")
    for tag, rows in (("th", [table.header]), ("td", table.rows)):
        for cells in rows:
            row = add(element, "tr", _class_of(cells))
            for column, cell in enumerate(cells):
                _add_cell(add(row, tag, "label" if column < table.labels else "figure"), cell)


def _class_of(cells: Sequence[tables.Cell]) -> str:
    if cells[0].configuration is not None:
        return "continued"
    return "" if any(cell.text for cell in cells[1:]) else "group"


def _add_cell(element: Element, cell: tables.Cell) -> None:
    if cell.bar is None and cell.configuration is not None and cell.text != "-":
        _add_key(element, cell.configuration)
    add(element, "span", "alarming" if cell.is_alarming else "", cell.text)
    if cell.bar is not None:
        bar = add(element, "svg", f"bar c{cell.configuration}", width=_BAR, height=8)
        add(bar, "rect", "track", width=_BAR, height=8, rx=2)
        add(bar, "rect", width=round(_BAR * min(1, cell.bar), 1), height=8, rx=2)


def _add_key(parent: Element, position: int) -> None:
    key = add(parent, "svg", f"key c{position}", width=20, height=8, aria_hidden="true")
    add(key, "path", "curve", d="M0 4H20")


def _add_charts(main: Element, everyone: Sequence[Figures]) -> None:
    row = add(main, "div", "charts")
    for chart in charts.charts_of(everyone):
        section = _section(row, chart.title, chart.about)
        charts.draw(section, chart)
        legend = add(section, "ul", "legend")
        for position in chart.curves:
            entry = add(legend, "li")
            _add_key(entry, position)
            add(entry, "span", text=everyone[position].name)


def _add_graphs(section: Element, everyone: Sequence[Figures]) -> None:
    for position, figures in enumerate(everyone):
        heading = add(section, "h3")
        _add_key(heading, position)
        add(heading, "span", text=figures.name)
        if len(figures.graph) > MOST_BOXES:
            add(section, "p", "hint", f"Its {len(figures.graph):,} steps are too many to draw.")
        else:
            draw_graph(add(section, "div", f"scroller c{position}"), figures.graph)
