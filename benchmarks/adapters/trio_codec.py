"""Second floor: adds cattrs on the arguments, json.dumps per message and an optional journal."""

import json
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import partial
from pathlib import Path
from typing import TypedDict

import cattrs
import trio
from harness.workload import Session, Workload

from adapters.trio import session


class Args(TypedDict):
    a: int
    b: int


class Journal:
    def __init__(self, db):
        self.db, self.rows = db, []
        self.wanted, self.committed = trio.Event(), trio.Event()
        db.execute("PRAGMA journal_mode=WAL")
        db.execute("PRAGMA synchronous=FULL")
        db.execute("CREATE TABLE log (session, seq, body, PRIMARY KEY (session, seq))")

    async def record(self, *row):
        self.rows.append(row)
        self.wanted.set()
        await self.committed.wait()

    def commit(self, rows):
        with self.db:
            self.db.executemany("INSERT INTO log VALUES (?, ?, ?)", rows)

    async def serve(self):
        while True:
            await self.wanted.wait()
            rows, committed = self.rows, self.committed
            self.rows, self.wanted, self.committed = [], trio.Event(), trio.Event()
            await trio.to_thread.run_sync(self.commit, rows)
            committed.set()


@asynccontextmanager
async def open_peer(work: Workload, store: Path | None) -> AsyncIterator[Session]:
    structure = cattrs.Converter().get_structure_hook(Args)
    run = partial(session, work, encode=json.dumps, structure=lambda args: structure(args, Args))
    if store is None:
        yield run
        return
    with closing(sqlite3.connect(store / "log.db", check_same_thread=False)) as db:
        journal = Journal(db)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(journal.serve)
            yield partial(run, record=journal.record)
            nursery.cancel_scope.cancel()
