"""`greenroom ledger verify`, on a store that has been tampered with."""

import logging
import sqlite3
from contextlib import closing

import pytest
import trio
from click.testing import CliRunner

from greenroom import StoreError, open_runtime
from greenroom._cli.commands import commands
from greenroom.simulation import Call
from support.agents import add, scripted

SCRIPT = [Call("add", a=31337, b=1)] * 2 + [Call("add", a="x"), Call("my card is 4111"), "done"]
AGENT = scripted(*SCRIPT, tools=[add])


async def write(path):
    async with open_runtime(store=f"sqlite:///{path}", ledger_key=b"k" * 32) as runtime:
        for view in (runtime, runtime.for_tenant("acme")):
            await view.session(AGENT, id="ticket").run("Go")
    return await read(path)


async def read(path):
    async with open_runtime(store=f"sqlite:///{path}") as runtime:
        return await runtime.session(AGENT, id="ticket").ledger()


@pytest.fixture
def path(tmp_path, monkeypatch):
    logger = logging.getLogger("greenroom")  # The command takes it over.
    monkeypatch.setattr(logger, "handlers", [])
    monkeypatch.setattr(logger, "propagate", True)
    return tmp_path / "desk.db"


@pytest.fixture
def chain(path):
    return trio.run(write, path)


def verify(*arguments):
    result = CliRunner().invoke(commands, ["ledger", "verify", *map(str, arguments)])
    return result.exit_code, result.output.splitlines()


def tamper(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def test_an_intact_store(path, chain):
    status, lines = verify(f"sqlite:///{path}")
    assert (status, lines[0]) == (0, f"ticket: 6 entries, head {chain.head}")
    assert lines[1].startswith("acme/ticket: 6 entries") and lines[2] == "2 intact, 0 damaged."
    assert verify(path, "--tenant", "acme", "--session", "ticket")[1][0] == lines[1]


def test_it_has_intents_and_outcomes_and_no_values(chain):
    assert [(entry.phase, entry.code) for entry in chain.entries] == [
        *[("intent", None), ("committed", None)] * 2,
        ("failed", "input_invalid"),
        ("failed", "tool_unknown"),
    ]
    first, outcome, second = chain.entries[:3]
    assert first.effect_id == outcome.effect_id != second.effect_id
    assert first.digest == second.digest is not None
    assert "card" not in repr(chain) and "31337" not in repr([e.target for e in chain.entries])


ROW = "WHERE session = 1 AND position"


@pytest.mark.parametrize(
    ("script", "finding"),
    [
        (
            f"UPDATE ledger SET entry = replace(entry, 'committed', 'failed') {ROW} > 2",
            "3 was changed",
        ),
        (f"UPDATE ledger SET entry = replace(entry, ':2,', ':7,') {ROW} = 2", "2 was changed"),
        (f"UPDATE ledger SET entry = x'ff00' {ROW} = 0", "0 was changed"),
        (f"UPDATE ledger SET hash = 5 {ROW} = 5", "5 was changed"),
        (f"DELETE FROM ledger {ROW} = 1", "1 was removed"),
        (f"DELETE FROM ledger {ROW} >= 4", "4 was removed"),
        ("DELETE FROM ledger WHERE session = 1", "0 was removed"),
        (f"UPDATE ledger SET position = 9 {ROW} = 2", "2 was moved"),
        (f"UPDATE ledger SET position = -1 {ROW} = 3", "0 was moved"),
        (f"INSERT INTO ledger SELECT 1, 9, entry, hash FROM ledger {ROW} = 1", "6 was added"),
        (
            "DELETE FROM ledger WHERE session = 1;"
            "INSERT INTO ledger SELECT 1, position, entry, hash FROM ledger",
            "0 was changed",
        ),
    ],
)
def test_the_first_damaged_entry_is_named(path, chain, script, finding):
    tamper(path, script)
    status, lines = verify(path)
    assert (status, lines[0], lines[2]) == (1, f"ticket: entry {finding}", "1 intact, 1 damaged.")
    with pytest.raises(StoreError, match=finding):
        trio.run(read, path)


def test_a_chain_that_was_cut_cleanly_shows_only_against_a_kept_head(path, chain):
    tamper(
        path,
        f"""DELETE FROM ledger {ROW} > 1;
        UPDATE sessions SET ledger_length = 2, ledger_head = '{chain.hashes[1]}'
        WHERE number = 1""",
    )
    assert verify(path)[0] == verify(path, "--session", "ticket", "--head", chain.hashes[0])[0] == 0
    status, lines = verify(path, "--session", "ticket", "--head", chain.head)
    assert status == 1 and "rewritten or cut short" in lines[0]


def test_mistakes_are_refused_and_make_no_store(path, chain):
    missing = path.with_name("typo.db")
    for arguments, message in [
        ([missing], "There is no store"),
        ([path, "--session", "other"], "no session 'other'"),
        ([path, "--head", chain.head], "Add --session"),
        ([path, "--session", "ticket", "--head", "abc"], "64 hex"),
        ([path, "--tenant", "typo"], "has no session"),
    ]:
        status, [line] = verify(*arguments)
        assert status == 1 and message in line
    assert not missing.exists()
