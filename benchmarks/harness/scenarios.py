"""The scenarios. Each checks that the peer did the work before it gives a figure."""

import gc
import os
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from statistics import mean
from typing import TypeAlias

from harness.catalogue import FACTOR, Row, Size
from harness.drivers import AsyncioDriver, Driver, TrioDriver
from harness.workload import Session, Workload

OpenPeer: TypeAlias = Callable[[Workload, Path | None], AbstractAsyncContextManager[Session]]

_SECONDS_TO_REACH_MODEL = 120.0
_LAPS_OF_FEW = 5
_STATM = Path("/proc/self/statm")


class CheckFailed(Exception):
    """The peer did not do the work that it was given."""


def check(ok: bool, message: str) -> None:
    if not ok:
        raise CheckFailed(message)


def resident_kib() -> float | None:
    """None where there is no /proc."""
    if not _STATM.exists():
        return None
    return int(_STATM.read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1024


async def complete(
    driver: Driver, work: Workload, session: Session, ids: list[str], turns: int, gate=None
) -> None:
    """Run the sessions at once, to their ends, and check their answers and calls."""
    work.reset(turns)
    work.gate = gate
    answers = await driver.gather(session, ids)
    tool_calls, model_calls = len(ids) * turns, len(ids) * (turns + 1)
    last_words = [answer.rpartition(" ")[2] for answer in answers]
    check(last_words == ["done"] * len(ids), f"the answers were {set(answers)}")
    check(work.tool_calls == tool_calls, f"{work.tool_calls} tool calls, not {tool_calls}")
    if not work.url:
        made = work.model_calls
        check(made == model_calls, f"{made} model calls, not {model_calls}")


def session_ids(size: Size) -> list[str]:
    """None is part of another, or is likely to be in a file by chance."""
    return [f"chat{number:04}" for number in range(size.sessions)]


def stored_bytes(store: Path, ids: list[str]) -> int:
    """The size of a store, which must name every session. The rest is in the peer's encoding."""
    files = [path for path in store.rglob("*") if path.is_file()]
    names, contents = " ".join(map(str, files)), b"".join(map(Path.read_bytes, files))
    missing = [id for id in ids if id not in names and id.encode() not in contents]
    check(not missing, f"{len(missing)} sessions were not stored")
    return len(contents)


async def throughput(driver: Driver, work: Workload, session: Session, size: Size) -> Row:
    """Many sessions at once. CPU time covers all threads, in user and system mode."""
    ids = session_ids(size)
    began = time.process_time()
    await complete(driver, work, session, ids, size.turns)
    cpu_s = time.process_time() - began
    return {"turns": work.tool_calls, "turns_per_cpu_s": work.tool_calls / cpu_s}


async def growth(driver: Driver, work: Workload, session: Session, size: Size) -> Row:
    """The mean cost of a turn in short sessions and in long ones, with as many turns of each.

    The two alternate in one process, so that both meet the same load and the same heap. A session
    is timed from its first model call to its last: the short side has more sessions, and the cost
    of opening them would hide growth.
    """
    sides = {
        "short": Size(sessions=FACTOR, turns=size.turns),
        "long": Size(sessions=1, turns=FACTOR * size.turns),
    }
    cpu_s, turns = dict.fromkeys(sides, 0.0), dict.fromkeys(sides, 0)
    for lap in range(size.sessions):
        for side, batch in sides.items():
            gc.collect()  # Neither side pays for the other's garbage.
            for number in range(batch.sessions):
                await complete(driver, work, session, [f"{side}_{lap}_{number}"], batch.turns)
                cpu_s[side] += work.last_call_at - work.first_call_at
                turns[side] += work.tool_calls
    short, long = (1000 * cpu_s[side] / turns[side] for side in sides)
    return {"turns": turns, "short_ms": short, "long_ms": long, "growth": long / short}


async def crowd(driver: Driver, work: Workload, session: Session, size: Size) -> Row:
    """The cost of a turn with few sessions in flight and with many, from their start to their end.

    The model answers none until all have called it. The few go first, and several times over.
    """

    async def cost_in_ms(name: str, sessions: int) -> float:
        all_in = driver.Event()

        async def gate() -> None:
            if work.in_model == sessions:
                all_in.set()
            await all_in.wait()

        ids = [f"{name}_{number}" for number in range(sessions)]
        began = time.process_time()
        await complete(driver, work, session, ids, size.turns, gate)
        return 1000 * (time.process_time() - began) / work.tool_calls

    few = mean([await cost_in_ms(f"few_{lap}", size.sessions) for lap in range(_LAPS_OF_FEW)])
    many = await cost_in_ms("many", FACTOR * size.sessions)
    return {"turns": work.tool_calls, "few_ms": few, "many_ms": many, "growth": many / few}


async def cancel(driver: Driver, work: Workload, session: Session, size: Size) -> Row:
    """Keep every session waiting in its first model call, then cancel them all."""
    ids = session_ids(size)
    work.reset(size.turns, parked=True)
    tasks_before = driver.count_tasks()
    kib_before = resident_kib()
    row: Row = {}

    async def wait_until_parked() -> None:
        deadline = time.monotonic() + _SECONDS_TO_REACH_MODEL
        while work.in_model < len(ids):
            check(time.monotonic() < deadline, f"only {work.in_model} sessions reached the model")
            await driver.sleep(0.01)
        gc.collect()
        row["waiting"] = work.in_model
        if kib_before is not None:
            row["kib_per_session"] = (resident_kib() - kib_before) / len(ids)

    cancelling = await driver.start_then_cancel(work, session, ids, wait_until_parked)
    await driver.settle()
    check(work.tool_calls == 0, "a waiting session ran its tool")
    return row | cancelling | {"left": driver.count_tasks() - tasks_before + work.in_model}


_BY_NAME = {
    "throughput": throughput,
    "durable": throughput,
    "growth": growth,
    "http": throughput,
    "cancel": cancel,
    "crowd": crowd,
}


def run(
    open_peer: OpenPeer,
    scenario: str,
    size: Size,
    scratch: Path,
    *,
    on_trio: bool,
    url: str | None = None,
) -> Row:
    """The figures of one scenario. `scratch` is an empty folder. Raises `CheckFailed`."""
    driver = TrioDriver() if on_trio else AsyncioDriver()
    longest = size.turns * (FACTOR if scenario == "growth" else 1)
    work = Workload(driver.sleep, longest=longest, url=url)
    store = scratch if scenario == "durable" else None

    async def main() -> Row:
        async with open_peer(work, store) as session:
            # Keeps lazy imports and the creation of tables out of the figures.
            await complete(driver, work, session, ["warmup"], turns=2)
            await driver.settle()
            gc.collect()
            return await _BY_NAME[scenario](driver, work, session, size)

    row = driver.run(main)
    if store:
        row["kib_per_session"] = stored_bytes(store, session_ids(size)) / 1024 / size.sessions
    return row
