"""Measure what a deployment is sized from: writes, bytes, a worker's CPU and memory.

    python benchmarks/sizing.py [SQLite] [PostgreSQL] [--publish]

200 sessions of 10 turns run at once, against a scripted provider over loopback HTTP. A turn is a
reply of 20 events and a tool's result of 1,000 characters. Both stores sync each commit.
PostgreSQL is a new server on loopback, started as the tests start theirs, so it needs `.[dev]`.
"""

import argparse
import gc
import secrets
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import aclosing, contextmanager
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import trio
from harness import deployment, page, provider
from harness.scenarios import check, resident_kib

from greenroom import Agent, OpenAIChat, open_runtime
from greenroom.effects._stores.urls import open_store

SESSIONS, TURNS, RESULT_CHARACTERS = 200, 10, 1000
WAITING_SESSIONS = 1000


class Database(NamedTuple):
    url: str
    size_in_bytes: Callable[[], int]


@contextmanager
def sqlite_databases() -> Iterator[Callable[[], Database]]:
    with tempfile.TemporaryDirectory() as folder:

        def new() -> Database:
            path = Path(tempfile.mkdtemp(dir=folder), "store.db")
            return Database(f"sqlite:///{path}", lambda: path.stat().st_size)

        yield new


@contextmanager
def postgres_databases() -> Iterator[Callable[[], Database]]:
    sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
    from support import postgres

    if not postgres.find_binaries():
        sys.exit("There is no PostgreSQL server here. Install one, or measure only SQLite.")
    postgres.SETTINGS["fsync"] = "on"
    with postgres.running_server() as server:

        def new() -> Database:
            name = f"sizing_{secrets.token_hex(4)}"
            postgres.sql(server.url("postgres"), f"CREATE DATABASE {name}")
            size = partial(postgres.sql, server.url(name), "SELECT pg_database_size(%s)", [name])
            return Database(server.url(name), lambda: size()[0][0])

        yield new


STORES = {"SQLite": sqlite_databases, "PostgreSQL": postgres_databases}


async def look_up(task: str) -> str:
    return secrets.token_hex(RESULT_CHARACTERS // 2)


async def run_sessions(database: Database, url: str, sessions: int) -> tuple[list[list], float]:
    """The writes of each commit, and the CPU seconds that the sessions took."""
    agent = Agent(OpenAIChat("scripted", base_url=url, api_key=""), tools=[look_up])
    commits = []

    async def noting_write(batch):
        commits.append(list(batch))
        return await write(batch)

    async def converse() -> None:
        outcome = await runtime.session(agent).run(
            " ".join(f"look_up={turn}" for turn in range(TURNS))
        )
        check(outcome.usage.model_calls == TURNS + 1, f"a run ended as {outcome.termination}")

    async with aclosing(await open_store(database.url)) as store:
        write, store.write = store.write, noting_write
        async with open_runtime(store=store) as runtime:
            began = time.process_time()
            async with trio.open_nursery() as nursery:
                for _ in range(sessions):
                    nursery.start_soon(converse)
            cpu_s = time.process_time() - began
    return commits, cpu_s


async def seconds_to_commit(commits: list[list], database: Database) -> float:
    """With nothing else running, and two writers taking turns, as a store's workers must."""
    async with (
        aclosing(await open_store(database.url)) as one,
        aclosing(await open_store(database.url)) as other,
    ):
        began = time.perf_counter()
        for batch, store in zip(commits, cycle([one, other])):
            check(not any(await store.write(batch)), "the store refused a write")
        return time.perf_counter() - began


async def kib_per_live_session(database: Database, url: str) -> float:
    """Each is in its second turn, and waits on a tool."""
    waiting, all_waiting = [], trio.Event()

    async def wait() -> None:
        waiting.append(None)
        if len(waiting) == WAITING_SESSIONS:
            all_waiting.set()
        await trio.sleep_forever()

    agent = Agent(OpenAIChat("scripted", base_url=url, api_key=""), tools=[look_up, wait])
    async with open_runtime(store=database.url, grace=0) as runtime, trio.open_nursery() as nursery:
        await runtime.session(agent).run("look_up=0")
        gc.collect()
        before = resident_kib()
        for _ in range(WAITING_SESSIONS):
            nursery.start_soon(runtime.session(agent).start, "look_up=0 wait")
        await all_waiting.wait()
        gc.collect()
        return (resident_kib() - before) / WAITING_SESSIONS


async def measure(
    new_database: Callable[[], Database], url: str, live_kib: float
) -> deployment.Costs:
    alone, _ = await run_sessions(new_database(), url, 1)
    database, turns = new_database(), SESSIONS * TURNS
    await run_sessions(database, url, 0)
    empty = database.size_in_bytes()
    commits, cpu_s = await run_sessions(database, url, SESSIONS)
    stored = database.size_in_bytes() - empty
    lock_s = await seconds_to_commit(commits, new_database())
    return deployment.Costs(
        writes=sum(map(len, commits)) / turns,
        commits_alone=len(alone) / TURNS,
        commits_together=len(commits) / turns,
        stored_kib=stored / 1024 / SESSIONS,
        live_kib=live_kib,
        cpu_ms=1000 * cpu_s / turns,
        locked_ms=1000 * lock_s / turns,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("stores", nargs="*", help=f"any of {', '.join(STORES)}; by default both")
    parser.add_argument("--publish", action="store_true", help="write the tables into docs/")
    arguments = parser.parse_args()
    names, costs = arguments.stores or list(STORES), {}
    if unknown := set(names) - STORES.keys():
        parser.error(f"there is no store {min(unknown)!r}")
    with provider.running() as url:
        # First, while the heap has no free room that it could fill unseen.
        with sqlite_databases() as new_database:
            kib = trio.run(kib_per_live_session, new_database(), url)
        for name in names:
            with STORES[name]() as new_database:
                costs[name] = trio.run(measure, new_database, url, kib)
    print(deployment.render(costs))
    if arguments.publish:
        page.publish("sizing.py", deployment.render(costs))


if __name__ == "__main__":
    main()
