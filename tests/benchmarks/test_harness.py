"""The benchmark at a tiny size: counts and verdicts, never times."""

import json
import socket
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
import trio

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.fixture(autouse=True)
def importable_harness(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)


def run_greenroom(scenario, scratch, *, change=lambda work, session: session):
    """Three sessions of four turns. `change` wraps the adapter's session function."""
    from adapters.greenroom import open_peer
    from harness import scenarios
    from harness.catalogue import Size

    @asynccontextmanager
    async def open_changed(work, store):
        async with open_peer(work, store) as session:
            yield change(work, session)

    return scenarios.run(open_changed, scenario, Size(3, 4), scratch, on_trio=True)


def python(*arguments):
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=BENCHMARKS, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("scenario", "counts"),
    [
        ("throughput", {"turns": 12}),
        ("durable", {"turns": 12}),
        ("growth", {"turns": {"short": 120, "long": 120}}),
        ("cancel", {"waiting": 3, "tasks_left": 0, "model_calls_left": 0}),
    ],
)
def test_greenroom_does_the_work(scenario, counts, tmp_path):
    row = run_greenroom(scenario, tmp_path)
    assert {key: row[key] for key in counts} == counts
    assert (tmp_path / "log.db").exists() == (scenario == "durable")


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


def test_tasks_that_outlive_the_cancel_are_counted(tmp_path):
    def leak(work, session):
        async def leaky(id):
            trio.lowlevel.spawn_system_task(trio.sleep_forever)
            return await session(id)

        return leaky

    assert run_greenroom("cancel", tmp_path, change=leak)["tasks_left"] == 3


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


@pytest.mark.parametrize(
    ("agno_rates", "growth", "tasks_left", "outcomes"),
    [
        ([50, 100, 900], 1.3, 0, ["met", "met", "met"]),
        ([50, 101, 900], 1.31, 1, ["missed", "missed", "missed"]),
        ([50, None], 1.0, 0, ["not judged", "met", "met"]),
    ],
)
def test_verdicts_follow_the_figures(agno_rates, growth, tasks_left, outcomes):
    from harness import report, verdicts
    from harness.catalogue import GREENROOM, PEERS
    from harness.results import Results

    def row(**figures):
        return {"version": "1", "python": "3.11", "model_calls_left": 0, **figures}

    floor, agno = PEERS["trio"], PEERS["agno"]
    runs = {
        (GREENROOM, "throughput"): [row(turns_per_cpu_s=100)],
        (GREENROOM, "growth"): [row(growth=growth)],
        (GREENROOM, "cancel"): [row(tasks_left=left) for left in (0, 0, tasks_left)],
        (floor, "throughput"): [row(turns_per_cpu_s=400)],
        (agno, "throughput"): [rate and row(turns_per_cpu_s=rate) for rate in agno_rates],
    }
    results = Results(peers=(GREENROOM, floor, agno), repeat=3, runs=runs)

    assert [verdict.outcome for verdict in verdicts.judge(results)] == outcomes
    assert verdicts.passes(results) == ("missed" not in outcomes)
    markdown = report.render(results)
    assert "| Bare trio floor | 0.25 | no store |" in markdown
    assert ("| Agno (1) | fails |" in markdown) == (None in agno_rates)
