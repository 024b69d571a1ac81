"""The tables of a forecast, which the terminal and the page both show."""

from collections.abc import Callable, Iterator, Sequence

from attrs import frozen

from greenroom.simulation._whatif.report.figures import Figures, Queue, Spread
from greenroom.simulation._whatif.report.words import (
    activity_of,
    number,
    percent,
    rate,
    seconds,
    title_of,
)

_PATH_ROWS = 12
_LEAST_SHARE_SHOWN = 0.005


@frozen
class Cell:
    """Text that the page may draw a `bar` beside, in the colour of a `configuration`."""

    text: str
    bar: float | None = None
    configuration: int | None = None
    is_alarming: bool = False


@frozen
class Table:
    """Its first `labels` columns are words, and the rest are figures."""

    header: Sequence[Cell]
    rows: Sequence[Sequence[Cell]]
    labels: int = 1


def overview(everyone: Sequence[Figures]) -> Table:
    """The load, the endings, time and cost."""

    def row(label: str, texts: Iterator[str]) -> list[Cell]:
        return [Cell(label), *map(Cell, texts)]

    steady = (Cell("yes") if f.is_steady else Cell("NO", is_alarming=True) for f in everyone)
    rows = [
        row("Arrivals", (rate(each.rate) for each in everyone)),
        [Cell("Within capacity"), *steady],
        row("Completed", (percent(each.success_rate) for each in everyone)),
    ]
    for ending in sorted({name for each in everyone for name in each.endings} - {"completed"}):
        shares = (each.endings.get(ending, 0) / each.arrivals for each in everyone)
        rows.append(row(f"Ended as {ending}", map(percent, shares)))
    rows += _spread_rows("Time", [each.time for each in everyone], seconds)
    if len(everyone) > 1:
        rows.append(row("Change in mean time", (_change(each.change) for each in everyone)))
    if any(each.cost for each in everyone):
        rows += _spread_rows("Cost", [each.cost for each in everyone], number)
    return Table([Cell(""), *_names(everyone)], rows)


def queues(everyone: Sequence[Figures]) -> Table:
    """A row for each queue in each configuration."""
    found: dict[str, list[tuple[Cell, Queue]]] = {}
    for name, figures in zip(_names(everyone), everyone, strict=True):
        for queue in figures.queues:
            found.setdefault(title_of(queue.kind, queue.name), []).append((name, queue))
    headings = ("Calls/run", "Failed", "Limit", "In use", "Busy", "Mean wait", "p95 wait")
    rows = []
    for title, entries in found.items():
        if len(everyone) > 1:
            rows.append([Cell(title), *[Cell("")] * len(headings)])
        for name, queue in entries:
            rows.append([name if len(everyone) > 1 else Cell(title), *_queue_cells(queue, name)])
    return Table([Cell("Queue"), *map(Cell, headings)], rows)


def critical_path(everyone: Sequence[Figures]) -> Table:
    """The activities that have the greatest share of the time in any configuration."""
    shares = [{(p.step, activity_of(p)): p.share for p in each.critical_path} for each in everyone]
    greatest = {key: max(each.get(key, 0) for each in shares) for one in shares for key in one}
    ranked = sorted(greatest, key=lambda key: -greatest[key])
    shown = [key for key in ranked[:_PATH_ROWS] if greatest[key] >= _LEAST_SHARE_SHOWN]
    groups = {key: [key] for key in shown}
    if rest := ranked[len(shown) :]:
        groups["", "all the rest"] = rest
    rows = []
    for labels, keys in groups.items():
        parts = (sum(each.get(key, 0) for key in keys) for each in shares)
        cells = (_share(part, everyone[at], at) for at, part in enumerate(parts))
        rows.append([*map(Cell, labels), *cells])
    return Table([Cell("Critical path"), Cell(""), *_names(everyone)], rows, labels=2)


def _names(everyone: Sequence[Figures]) -> list[Cell]:
    return [Cell(each.name, configuration=position) for position, each in enumerate(everyone)]


def _spread_rows(
    title: str, spreads: Sequence[Spread | None], show: Callable[[float], str]
) -> Iterator[list[Cell]]:
    means = (show(each.mean) + _margin(each, show) if each else "-" for each in spreads)
    yield [Cell(f"{title}, mean"), *map(Cell, means)]
    for rank in (50, 95, 99):
        values = (show(each.percentiles[rank]) if each else "-" for each in spreads)
        yield [Cell(f"{title}, p{rank}"), *map(Cell, values)]


def _margin(spread: Spread, show: Callable[[float], str]) -> str:
    if spread.margin is None or spread.margin < 1e-9:  # That is only the rounding of floats.
        return ""
    return f" ± {show(float(f'{spread.margin:.2g}'))}"


def _change(change: Spread | None) -> str:
    if change is None:
        return ""
    if abs(change.mean) < 1e-9:
        return "none"
    return f"{'-' if change.mean < 0 else '+'}{seconds(abs(change.mean))}{_margin(change, seconds)}"


def _queue_cells(queue: Queue, name: Cell) -> list[Cell]:
    busy = "-" if queue.utilisation is None else percent(queue.utilisation)
    return [
        Cell(number(queue.calls_per_run)),
        Cell(percent(queue.failed)),
        Cell("-" if queue.limit is None else f"{queue.limit:,}"),
        Cell(number(queue.in_use)),
        Cell(busy, queue.utilisation, name.configuration, is_alarming=(queue.load or 0) >= 1),
        Cell(seconds(queue.wait.mean)),
        Cell(seconds(queue.wait.p95)),
    ]


def _share(share: float, figures: Figures, position: int) -> Cell:
    text = f"{seconds(share * figures.time.mean)} ({percent(share)})" if share else "-"
    return Cell(text, share, position)
