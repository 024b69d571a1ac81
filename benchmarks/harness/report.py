"""The results as Markdown."""

import os
import platform
import re
from pathlib import Path
from typing import NamedTuple

from harness.catalogue import GREENROOM, LONG_FACTOR, SCENARIOS, Peer
from harness.results import Results
from harness.verdicts import judge


class Column(NamedTuple):
    heading: str
    scenario: str
    key: str
    format: str


_SHORT = SCENARIOS["growth"].turns
_COLUMNS = (
    Column("Turns per CPU s", "throughput", "turns_per_cpu_s", ",.0f"),
    Column("Durable turns per CPU s", "durable", "turns_per_cpu_s", ",.0f"),
    Column("KiB stored per session", "durable", "kib_per_session", ".1f"),
    Column(f"CPU ms per turn at {_SHORT}", "growth", "short_ms", ".3f"),
    Column(f"CPU ms per turn at {LONG_FACTOR * _SHORT}", "growth", "long_ms", ".3f"),
    Column("KiB per waiting session", "cancel", "kib_per_session", ".1f"),
    Column(f"CPU s to cancel {SCENARIOS['cancel'].sessions:,}", "cancel", "cpu_s", ".2f"),
    Column("CPU s to import", "import", "cpu_s", ".2f"),
)
_HEADINGS = ["", *(column.heading for column in _COLUMNS)]


def render(results: Results) -> str:
    sections = ["## Figures", _figures(results), _setting(results), _notes(results)]
    if len(results.peers) > 1:
        legend = (
            "Greenroom's figure divided by the peer's. For turns per CPU second, above 1 is "
            "better for Greenroom; for the rest, below 1."
        )
        sections += ["## Ratios", legend, _ratios(results)]
    verdicts = (f"- {v.target}: **{v.outcome}** ({v.evidence})." for v in judge(results))
    return "\n\n".join([*sections, "## Verdicts", "\n".join(verdicts)])


def _figures(results: Results) -> str:
    rows = [
        [_name(results, peer), *(_cell(results, peer, c) for c in _COLUMNS), _left(results, peer)]
        for peer in results.peers
    ]
    return _table([*_HEADINGS, "Tasks left"], rows)


def _ratios(results: Results) -> str:
    rows = [
        [peer.title, *(_ratio(results, peer, column) for column in _COLUMNS)]
        for peer in results.peers
        if peer != GREENROOM
    ]
    return _table(_HEADINGS, rows)


def _table(headings: list[str], rows: list[list[str]]) -> str:
    rule = ["---"] + ["--:"] * (len(headings) - 1)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [headings, rule, *rows])


def _name(results: Results, peer: Peer) -> str:
    row = results.any_row(peer)
    return f"{peer.title} ({row['version']})" if row else peer.title


def _cell(results: Results, peer: Peer, column: Column) -> str:
    if results.failed(peer, column.scenario):
        return "fails"
    if column.scenario == "durable" and not peer.store:
        return "no store"
    figure = results.figure(peer, column.scenario, column.key)
    return "" if figure is None else format(figure, column.format)


def _left(results: Results, peer: Peer) -> str:
    worst = results.figure(peer, "cancel", "tasks_left", max)
    return "fails" if worst is None else f"{worst:,}"


def _ratio(results: Results, peer: Peer, column: Column) -> str:
    ours = results.figure(GREENROOM, column.scenario, column.key)
    theirs = results.figure(peer, column.scenario, column.key)
    if theirs is None:
        return _cell(results, peer, column)
    if ours is None or not theirs:
        return ""
    return f"{ours / theirs:.2f}"


def _setting(results: Results) -> str:
    pythons = {row["python"] for row in map(results.any_row, results.peers) if row}
    runs = "Single runs." if results.repeat == 1 else f"Medians of {results.repeat} runs."
    return (
        f"{runs} {_processor()}, {os.cpu_count()} cores, {platform.system()} "
        f"{platform.machine()}, Python {' and '.join(sorted(pythons))}."
    )


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    found = cpuinfo.exists() and re.search(r"model name\s*: (.+)", cpuinfo.read_text())
    return found[1] if found else platform.processor() or "Unknown processor"


def _notes(results: Results) -> str:
    notes = [f"- {peer.title}, when durable: {peer.store}." for peer in results.peers if peer.store]
    notes += [
        f"- {peer.title}'s own cancel call did not interrupt a model call, so its figure is for "
        "cancelling the asyncio tasks."
        for peer in results.peers
        if results.figure(peer, "cancel", "ignored_own_cancel", max)
    ]
    return "\n".join(notes)
