"""URLs, and the files that they name."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
import trio

from greenroom.effects._stores.contract.author import Author
from greenroom.effects._stores.errors import StoreError, StoreUnavailable
from greenroom.effects._stores.urls import open_store


def contents(folder):
    """Every file's bytes. The log's index is shared memory, which any reader rebuilds."""
    return {f.name: f.read_bytes() for f in folder.iterdir() if not f.name.endswith("-shm")}


async def assert_refused_untouched(path, message):
    before = contents(path.parent)
    with pytest.raises(StoreError, match=message) as caught:
        await open_store(f"sqlite:///{path}")
    assert not isinstance(caught.value, StoreUnavailable)
    assert contents(path.parent) == before


def as_a_crash_leaves_it(path):
    """A copy of a database that is open, with its logs."""
    files = list(path.parent.iterdir())
    crashed = path.parent / "crashed"
    crashed.mkdir()
    for file in files:
        shutil.copy(file, crashed)
    return crashed / path.name


def test_memory_loads_neither_sqlite_nor_the_codec():
    script = """
import sys, trio
from greenroom.effects._stores.urls import open_store
print(trio.run(open_store, None).durable, {"sqlite3", "cattrs"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False set()\n"


@pytest.mark.parametrize(
    "name", ["desk.db", "my desk.db", "a?mode=ro", "a#b", "100%.db", "a%20b", "~a b", "file:é"]
)
async def test_a_path_is_taken_as_written(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    for url in (f"sqlite:///{name}", f"sqlite:///{tmp_path / name}"):
        store = await open_store(url)
        await store.aclose()
        assert store.durable
        assert list(contents(tmp_path)) == [name]


async def test_a_tilde_is_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    await (await open_store("sqlite:///~/desk.db")).aclose()
    assert list(contents(tmp_path)) == ["desk.db"]


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("", "not a URL.*sqlite:///desk.db"),
        ("desk.db", "not a URL.*sqlite:///desk.db"),
        ("user=ana password=hunter2", "not a URL"),
        (Path("desk.db"), "in a string"),
        ("mysql://ana:hunter2@localhost/desk", "no store for mysql://.*sqlite:///"),
        ("sqlite://desk.db", "three slashes"),
        ("sqlite://ana:hunter2@localhost/desk.db", "no host"),
        ("sqlite:///", "names no file"),
        ("sqlite:///new/", "names no file"),
        ("sqlite:///:memory:", "leave the store out"),
        ("sqlite:///missing/desk.db", "no folder .*missing.*Create it"),
        ("sqlite:///.", "is a folder"),
        ("sqlite:///a\0b", "path cannot be used"),
        pytest.param("sqlite:///" + "x" * 5000, "cannot be used", id="long"),
    ],
)
async def test_a_bad_url_says_how_to_fix_it(tmp_path, monkeypatch, url, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(StoreError, match=message) as caught:
        await open_store(url)
    assert "hunter2" not in str(caught.value)
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("data", [b"\n", b"notes", b"notes\n" * 2000], ids=len)
async def test_a_file_that_is_no_database_is_refused(path, data):
    path.write_bytes(data)
    await assert_refused_untouched(path, "not a database")


@pytest.mark.parametrize("mode", ["DELETE", "WAL"])
@pytest.mark.parametrize(
    "mark", ["CREATE TABLE sessions (id)", "PRAGMA application_id = 7", "PRAGMA user_version = 1"]
)
async def test_another_programs_database_is_refused(path, db, mode, mark):
    db.execute(f"PRAGMA journal_mode = {mode}")
    db.execute(mark)
    crashed = as_a_crash_leaves_it(path)
    await assert_refused_untouched(crashed, "another program's")
    shutil.rmtree(crashed.parent)
    db.close()
    await assert_refused_untouched(path, "another program's")


async def test_another_programs_unfinished_transaction_is_not_rolled_back(path, db):
    db.execute("CREATE TABLE notes (text)")
    db.execute("PRAGMA cache_size = 1")
    db.execute("BEGIN")
    db.executemany("INSERT INTO notes VALUES (?)", [("x" * 4000,)] * 50)
    await assert_refused_untouched(as_a_crash_leaves_it(path), "another program's")


async def test_a_newer_format_is_refused(store, path, db):
    db.execute("PRAGMA user_version = 2")
    crashed = as_a_crash_leaves_it(path)
    await assert_refused_untouched(crashed, "format 2.*upgrade")
    shutil.rmtree(crashed.parent)
    db.close()
    await store.aclose()
    await assert_refused_untouched(path, "format 2.*upgrade")


async def test_a_store_is_recovered_from_its_log(store, path):
    session = Author()
    await store.write(session.until_gated("run"))
    recovered = await open_store(f"sqlite:///{as_a_crash_leaves_it(path)}")
    assert (await recovered.load(session.key)).tail == tuple(session.records)
    await recovered.aclose()


async def test_opening_retries_for_a_while_and_can_be_cancelled(url, db, autojump_clock):
    db.execute("BEGIN EXCLUSIVE")
    with pytest.raises(StoreUnavailable, match="holds its lock"):
        await open_store(url)
    assert 5 < trio.current_time() < 15
    with pytest.raises(trio.TooSlowError), trio.fail_after(1):
        await open_store(url)


async def test_opening_succeeds_once_the_lock_is_gone(url, db, autojump_clock):
    async def release():
        await trio.sleep(3)
        db.execute("ROLLBACK")

    db.execute("BEGIN EXCLUSIVE")
    async with trio.open_nursery() as nursery:
        nursery.start_soon(release)
        await (await open_store(url)).aclose()
    assert db.execute("PRAGMA user_version").fetchone() == (1,)


OPENER = """
import sys, trio
from greenroom.effects._stores.urls import open_store

async def open_and_read(url):
    store = await open_store(url)
    print(await store.unfinished_runs(None, limit=1), flush=True)
    await store.aclose()

for line in sys.stdin:
    trio.run(open_and_read, line.strip())
"""


def test_processes_can_open_a_new_file_at_once(tmp_path):
    command = [sys.executable, "-c", OPENER]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    paths = [tmp_path / f"{n}.db" for n in range(20)]
    with ExitStack() as stack:
        processes = [stack.enter_context(subprocess.Popen(command, **pipes)) for _ in range(3)]
        for path in paths:
            for process in processes:
                print(f"sqlite:///{path}", file=process.stdin, flush=True)
            assert [process.stdout.readline() for process in processes] == ["[]\n"] * 3
    assert [process.returncode for process in processes] == [0] * 3
    for path in paths:
        with closing(sqlite3.connect(path)) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
