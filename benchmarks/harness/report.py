"""The results as Markdown."""

import os
import platform
import re
from pathlib import Path

from harness.catalogue import PEERS, Peer
from harness.measures import MEASURES, Measure, Target
from harness.page import table
from harness.results import Results
from harness.verdicts import judge

_SINGLE_RUN, _BY_TASKS = "†", "‡"


def render(results: Results) -> str:
    return "\n\n".join([_figures(results), _notes(results), _switched_on(results)])


def _figures(results: Results) -> str:
    rows = [
        [measure.title, *(_cell(results, peer, measure) for peer in results.peers)]
        + ([_target(measure.target), _verdict(results, measure)] if measure.target else ["", ""])
        for measure in MEASURES
    ]
    headings = ["", *(peer.title for peer in results.peers), "Target", "Verdict"]
    return table(headings, ["---", *["--:"] * len(results.peers), "---", "---"], *rows)


def _cell(results: Results, peer: Peer, measure: Measure) -> str:
    figure = results.figure(peer, measure)
    if figure is None:
        return results.failure(peer, measure.scenario) or ""
    rows = results.rows(peer, measure.scenario)
    marks = _SINGLE_RUN if len(rows) < results.repeat else ""
    if measure.key == "cpu_s" and any(row.get("ignored_own_cancel") for row in rows):
        marks += _BY_TASKS
    return format(figure, measure.format) + marks


def _target(target: Target) -> str:
    words = f"{target.bound.capitalize()} {target.times:g}"
    if target.against is None:
        return words
    rival = "the fastest peer" if target.against == "fastest" else PEERS[target.against].title
    return f"{words} \N{MULTIPLICATION SIGN} {rival}"


def _verdict(results: Results, measure: Measure) -> str:
    outcome, ratio = judge(results, measure)
    word = "**missed**" if outcome == "missed" else outcome
    return word if ratio is None else f"{word}: {ratio:.2f}"


def _notes(results: Results) -> str:
    pythons = {row["python"] for row in map(results.any_row, results.peers) if row}
    runs = "Single runs" if results.repeat == 1 else f"Medians of {results.repeat} runs"
    notes = [
        f"{runs}, on {_processor()} with {os.cpu_count()} cores, {platform.system()} and "
        f"Python {' and '.join(sorted(pythons))}."
    ]
    figures = _figures(results)
    if _SINGLE_RUN in figures:
        notes.append(f"{_SINGLE_RUN} Not repeated as often, since it is long.")
    if _BY_TASKS in figures:
        notes.append(
            f"{_BY_TASKS} Its own cancel call did not interrupt a model call, so this is for "
            "cancelling the asyncio tasks."
        )
    return "\n".join(notes)


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    found = cpuinfo.exists() and re.search(r"model name\s*: (.+)", cpuinfo.read_text())
    return found[1] if found else platform.processor() or "an unknown processor"


def _switched_on(results: Results) -> str:
    rows = [
        [_name(results, peer), peer.switched_on, peer.store or "", peer.client or ""]
        for peer in results.peers
    ]
    return table(["", "Switched on", "When durable", "Over HTTP"], ["---"] * 4, *rows)


def _name(results: Results, peer: Peer) -> str:
    row = results.any_row(peer)
    return f"{peer.title} {row['version']}" if row else peer.title
