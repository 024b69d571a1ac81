"""The benchmark at a tiny size: counts and verdicts, never times."""

import json
import socket
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path
from xml.etree import ElementTree

import httpx2
import pytest
import trio

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def run_greenroom(
    scenario, scratch, *, change=lambda work, session: session, size=(3, 4), url=None
):
    """`change` wraps the adapter's session function."""
    from adapters.greenroom import open_peer
    from harness import scenarios
    from harness.catalogue import Size

    @asynccontextmanager
    async def open_changed(work, store):
        async with open_peer(work, store) as session:
            yield change(work, session)

    return scenarios.run(open_changed, scenario, Size(*size), scratch, on_trio=True, url=url)


def python(*arguments):
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=BENCHMARKS, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("scenario", "size", "counts"),
    [
        ("throughput", (3, 4), {"turns": 12}),
        ("durable", (3, 4), {"turns": 12}),
        ("growth", (1, 1), {"turns": {"short": 100, "long": 100}}),
        ("crowd", (1, 1), {"turns": 100}),
        ("cancel", (3, 4), {"waiting": 3, "left": 0}),
    ],
)
def test_greenroom_does_the_work(scenario, size, counts, tmp_path):
    row = run_greenroom(scenario, tmp_path, size=size)
    assert {key: row[key] for key in counts} == counts
    assert (tmp_path / "log.db").exists() == (scenario == "durable")


def test_greenroom_does_the_work_over_http(tmp_path):
    from harness import provider

    with provider.running() as url:
        assert run_greenroom("http", tmp_path, url=url)["turns"] == 12
        for script, text in {"add": "so, " * 11, "": "so, " * 15 + "done"}.items():
            body = {"model": "m", "messages": [{"role": "user", "content": script}]}
            stream = httpx2.post(f"{url}/chat/completions", json=body, trust_env=False).text
            *events, end = [event.removeprefix("data: ") for event in stream.split("\n\n")[:-1]]
            choices = [choice for event in events for choice in json.loads(event)["choices"]]
            assert (len(events), end) == (19, "[DONE]")
            assert "".join(choice["delta"].get("content", "") for choice in choices) == text


def test_greenroom_does_the_work_from_asyncio():
    from harness import from_asyncio
    from harness.catalogue import Size

    assert from_asyncio.run(Size(3, 4)).keys() == {"native", "trio_tools", "asyncio_tools"}


def test_a_fresh_process_prints_its_figures_as_json():
    row = json.loads(python("measure.py", "greenroom", "import"))
    assert row.keys() == {"version", "python", "cpu_s"}


@pytest.mark.parametrize(
    ("fault", "message"),
    [("answer", "the answers were"), ("tool", "3 tool calls, not 2"), ("model", "4 model calls")],
)
def test_wrong_work_fails_the_check(fault, message, tmp_path):
    from harness.scenarios import CheckFailed

    def spoil(work, session):
        async def spoiled(id):
            answer = await session(id)
            if fault == "tool":
                await work.add(1, 1)
            if fault == "model":
                await work.model(0)
            return "wrong" if fault == "answer" else answer

        return spoiled

    with pytest.raises(CheckFailed, match=message):
        run_greenroom("throughput", tmp_path, change=spoil)


def test_a_durable_session_that_is_not_in_the_store_fails_the_check(tmp_path):
    from harness.scenarios import CheckFailed

    def misfile(work, session):
        return lambda id: session(id.upper())

    with pytest.raises(CheckFailed, match="sessions were not stored"):
        run_greenroom("durable", tmp_path, change=misfile)


def test_tasks_that_outlive_the_cancel_are_counted(tmp_path):
    def leak(work, session):
        async def leaky(id):
            trio.lowlevel.spawn_system_task(trio.sleep_forever)
            return await session(id)

        return leaky

    assert run_greenroom("cancel", tmp_path, change=leak)["left"] == 3


def test_a_connection_is_refused_and_recorded():
    script = """
import socket, sys
from harness.offline import go_offline

attempts = go_offline()
try:
    socket.socket().connect(("127.0.0.1", int(sys.argv[1])))
except OSError as error:
    print(len(attempts), error)
"""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        printed = python("-c", script, str(listener.getsockname()[1]))
    assert printed == "1 The benchmark runs offline.\n"


def results_of(scenario, key, **figures):
    """Each peer's figures, run by run, or None for a peer that failed."""
    from harness.catalogue import PEERS
    from harness.results import Results

    results = Results(peers=tuple(PEERS[name] for name in figures), repeat=3)
    for name, values in figures.items():
        if values is None:
            results.failures[PEERS[name], scenario] = "fails"
        else:
            rows = [{"version": "1", "python": "3.11", key: value} for value in values]
            results.runs[PEERS[name], scenario] = rows
    return results


SPEED = "throughput", "turns_per_cpu_s"


@pytest.mark.parametrize(
    ("measure", "figures", "verdict"),
    [
        (SPEED, {"greenroom": [150], "trio": [900], "agno": [1, 100, 900]}, "met: 1.50"),
        (SPEED, {"greenroom": [149], "agno": [9], "autogen": [100]}, "**missed**: 1.49"),
        (SPEED, {"greenroom": [150], "agno": None, "autogen": [10]}, "not judged: 15.00"),
        (SPEED, {"greenroom": [150], "trio": [900]}, "not judged"),
        (SPEED, {"greenroom": None, "agno": [1]}, "**missed**"),
        (("growth", "growth"), {"greenroom": [1.2], "agno": [9]}, "met"),
        (("crowd", "growth"), {"greenroom": [2.01]}, "**missed**"),
        (("cancel", "cpu_s"), {"greenroom": [3], "trio": [2], "autogen": [1]}, "met: 1.50"),
        (("cancel", "left"), {"greenroom": [0, 0, 1]}, "**missed**"),
        (("import", "cpu_s"), {"greenroom": [1], "agno": [2]}, "not judged"),
    ],
)
def test_verdicts_follow_the_figures(measure, figures, verdict):
    from harness import report, verdicts
    from harness.measures import MEASURES

    results = results_of(*measure, **figures)
    [title] = [each.title for each in MEASURES if (each.scenario, each.key) == measure]
    [line] = [line for line in report.render(results).splitlines() if title in line]
    assert line.endswith(f"| {verdict} |")
    assert ("| fails |" in line) == (None in figures.values())
    assert verdicts.passes(results) == ("missed" not in verdict)


def test_only_the_fastest_peer_repeats_the_long_run_over_http(monkeypatch):
    import compare
    from harness.catalogue import PEERS

    rates = {"greenroom": 9, "trio": 0, "agno": 1, "autogen": 3, "strands": None}

    def measure(python, peer, scenario):
        if rates[peer.name] is None:
            raise compare.NoFigures("fails")
        return {"turns_per_cpu_s": rates[peer.name]}

    monkeypatch.setattr(compare, "measure", measure)
    results = compare.measure_all({PEERS[name]: None for name in rates}, ["http"], repeat=5)
    assert [len(results.rows(peer, "http")) for peer in results.peers] == [5, 0, 1, 5, 0]


def test_publishing_replaces_the_table_and_draws_bars_to_scale(tmp_path, monkeypatch):
    import compare

    page, chart = tmp_path / "performance.md", tmp_path / "images" / "benchmark.svg"
    mark = "<!-- written by compare.py --publish -->"
    assert (compare.page.DOCS / page.name).read_text().count(mark) == 2
    page.write_text(f"Before\n{mark}\nStale\n{mark}\nAfter\n")
    chart.parent.mkdir()
    monkeypatch.setattr(compare.page, "DOCS", tmp_path)
    compare.publish(results_of(*SPEED, greenroom=[4000] * 3, trio=[9000] * 3, agno=[1000]))

    before, table, after = page.read_text().split(mark)
    assert (before, after) == ("Before\n", "\nAfter\n")
    assert "| 4,000 | 9,000 | 1,000† |" in table
    assert "Stale" not in table
    ours, agno = [float(bar.get("width")) for bar in ElementTree.parse(chart).findall("{*}rect")]
    assert ours == 4 * agno
