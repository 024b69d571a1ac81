"""What sessions that wait for an approval add to the start of a process.

One session is really written. The others are copies of all its rows, made with SQL, under ids of
their own. The first, a middle and the last copy are then approved, and must wake and finish.
"""

import json
import os
import resource
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from statistics import median

import trio

from greenroom import Agent, open_runtime, tool
from greenroom.effects._stores.records import approval_id_of
from greenroom.simulation import Call, ScriptedModel
from stored.figures import Times, judge

FEW, MANY = 1000, 1_000_000
REPEATS = 7
SESSION = "dormant-{:07}"
RUN = "run_{:024}"
# The columns that hold a number from the store's clock.
NUMBERS = {"number", "tree", "session", "change"}


@tool(approval="required")
async def refund(cents: int) -> str:
    return f"Refunded {cents}."


clerk = Agent(ScriptedModel([Call("refund", cents=500), "Done."]), name="clerk", tools=[refund])


def multiply(path, request, sessions):
    """Copy every row of the store's one session until there are so many."""
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -200000"
        )
        [(stride,)] = db.execute("SELECT number FROM clock")
        [(effect_id,)] = db.execute("SELECT request ->> 'id' FROM approvals")
        db.create_function("approval_id", 1, lambda copy: approval_id(effect_id, copy))
        db.execute("CREATE TEMP TABLE copies (copy INTEGER PRIMARY KEY, session_id, new_run_id)")
        copies = ((n, SESSION.format(n), RUN.format(n)) for n in range(1, sessions))
        db.execute("BEGIN")
        db.executemany("INSERT INTO copies VALUES (?, ?, ?)", copies)
        # The index of memories has tables of its own, which no session has rows in.
        tables = db.execute(
            "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'memory_words%'"
        ).fetchall()
        for table in {name for (name,) in tables} - {"clock", "owners"}:
            columns = [row[1] for row in db.execute(f"PRAGMA table_info({table})")]
            originals = db.execute(f"SELECT * FROM {table}").fetchall()
            if not originals:
                continue
            db.execute(f"CREATE TEMP TABLE original AS SELECT * FROM {table}")
            values = [
                copy_of(column, [row[position] for row in originals], request, stride)
                for position, column in enumerate(columns)
            ]
            db.execute(
                f"INSERT INTO {table} SELECT {', '.join(values)} FROM copies CROSS JOIN original"
            )
            db.execute("DROP TABLE original")
        db.execute("UPDATE clock SET number = ?", [stride * sessions])
        db.execute("COMMIT")
        db.execute("PRAGMA journal_mode = WAL")
    return effect_id


def copy_of(column, originals, request, stride):
    """The SQL for a column's value in a copy."""
    if column in NUMBERS:
        return f"{column} + copy * {stride}"
    if originals == [request.id]:
        return "approval_id(copy)"
    for old, new in (request.session_id, "session_id"), (request.run_id, "new_run_id"):
        if old in str(originals):
            column = f"replace({column}, '{old}', {new})"
    return column


def approval_id(effect_id, copy):
    effect_id = effect_id.replace(SESSION.format(0), SESSION.format(copy))
    return approval_id_of(RUN.format(copy), effect_id)


async def fill(path, sessions):
    store = f"sqlite:///{path}"
    async with open_runtime(store=store) as runtime:
        await runtime.session(clerk, id=SESSION.format(0)).start("Refund order 12.")
        request = await runtime.approvals.next()
    return multiply(path, request, sessions)


async def prove_that_copies_wake(path, effect_id, sessions):
    async with open_runtime(store=f"sqlite:///{path}", agents=[clerk]) as runtime:
        await runtime.resume()
        for copy in 1, sessions // 2, sessions - 1:
            await runtime.approvals.approve(approval_id(effect_id, copy))
            outcome = await (await runtime.get_run(RUN.format(copy))).wait()
            *_, result, _ = await runtime.session(clerk, id=SESSION.format(copy)).history()
            assert (outcome.output, result.text) == ("Done.", "Refunded 500.")


async def start_up(path):
    """In a process of its own. Imports are left out of the time, since they would flatter it."""
    began = Times.now()
    async with open_runtime(store=f"sqlite:///{path}", agents=[clerk]) as runtime:
        await runtime.resume()
        took = Times.now() - began
        await trio.sleep(0.5)  # So that the memory includes its first looks for work.
        assert runtime.statistics().runs == 0
    print(json.dumps([took.wall, took.cpu, peak_memory_mib()]))


def peak_memory_mib():
    # On Linux, `getrusage` would count the peak of the process that started this one.
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


async def start_a_process(path):
    command = [sys.executable, "-m", __name__, path]
    done = await trio.run_process(command, capture_stdout=True, cwd=Path(__file__).parents[1])
    wall, cpu, memory = json.loads(done.stdout)
    return Times(wall, cpu), memory


async def measure(folder):
    paths = {sessions: folder / f"{sessions}.db" for sessions in (FEW, MANY)}
    effect_ids = {sessions: await fill(path, sessions) for sessions, path in paths.items()}
    # The first sync of each file would otherwise pay for writing all the copies out.
    for path in paths.values():
        with path.open("rb") as file:
            os.fsync(file)
    rounds = [{n: await start_a_process(path) for n, path in paths.items()} for _ in range(REPEATS)]
    times, memory = {}, {}
    for n, path in paths.items():
        times[n] = Times.median([each[n][0] for each in rounds])
        memory[n] = median(each[n][1] for each in rounds)
        await prove_that_copies_wake(path, effect_ids[n], n)
        print(
            f"{n:,} dormant sessions (SQL copies of one, {path.stat().st_size / 1e6:,.0f} MB; 3 "
            f"woke and finished): open_runtime and resume() take {times[n]}, {memory[n]:.1f} MiB"
        )
    verdicts = [
        judge("ratio of time", times[MANY].wall / times[FEW].wall, at_most=1.5),
        judge("ratio of CPU", times[MANY].cpu / times[FEW].cpu, at_most=1.5),
        judge("ratio of peak memory", memory[MANY] / memory[FEW], at_most=1.5),
    ]
    return all(verdicts)


if __name__ == "__main__":
    trio.run(start_up, sys.argv[1])
