"""The answer to a study."""

import json
import textwrap
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from attrs import asdict, frozen

from greenroom._timeline.text import one_line
from greenroom.simulation._whatif.report import page, tables
from greenroom.simulation._whatif.report.figures import Figures

_WIDTH = 100
_WIDEST_CELL = 60


@frozen(kw_only=True, repr=False)
class Forecast:
    """What a `WhatIf` found. Print it for the tables; `forecast["name"]` has the figures."""

    seed: int
    arrivals: int
    warm_up: int
    configurations: tuple[Figures, ...]

    def __getitem__(self, name: str) -> Figures:
        """The figures of the configuration of this name. Raises KeyError."""
        for figures in self.configurations:
            if figures.name == name:
                return figures
        names = ", ".join(figures.name for figures in self.configurations)
        raise KeyError(f"There is no configuration {name!r}. The names are: {names}.")

    def to_json(self) -> str:
        """Every figure, as one JSON object on one line."""
        return json.dumps(asdict(self))

    def to_html(self) -> str:
        """A page with the tables, charts and the graph of steps. It loads nothing else."""
        return page.render(self.configurations, self._method())

    def write_html(self, path: str | PathLike[str]) -> None:
        """Write `to_html()` to `path`, replacing any file that is there."""
        Path(path).write_text(self.to_html(), encoding="utf-8")

    def __str__(self) -> str:
        everyone = self.configurations
        blocks = [f"{everyone[0].agent}: {self._method()}"]
        for table in (tables.overview, tables.queues, tables.critical_path):
            blocks.append("\n".join(_lines_of(table(everyone))))
        for figures in everyone:
            for warning in figures.warnings:
                line = one_line(f"Warning ({figures.name}): {warning}", 10 * _WIDTH)
                blocks.append(textwrap.fill(line, _WIDTH, subsequent_indent="  "))
        return "\n\n".join(filter(None, blocks))

    def __repr__(self) -> str:
        return f"<Forecast {' versus '.join(each.name for each in self.configurations)}>"

    def _method(self) -> str:
        return f"{self.arrivals:,} arrivals after {self.warm_up:,} to warm up, seed {self.seed}"


def _lines_of(table: tables.Table) -> Iterator[str]:
    if not table.rows:
        return
    rows = [[one_line(cell.text, _WIDEST_CELL) for cell in table.header]]
    for first, *rest in table.rows:
        indent = "" if first.configuration is None else "  "
        label, *texts = (one_line(cell.text, _WIDEST_CELL) for cell in (first, *rest))
        rows.append([indent + label, *texts])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    for row in rows:
        cells = (
            text.ljust(width) if column < table.labels else text.rjust(width)
            for column, (text, width) in enumerate(zip(row, widths, strict=True))
        )
        yield "  ".join(cells).rstrip()
