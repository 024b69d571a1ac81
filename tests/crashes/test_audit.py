"""Each check of the audit fails when its promise is broken behind the runtime's back."""

import json
import math
import shutil
import sqlite3
from contextlib import closing

import pytest
import trio
from crashes.audit import audit
from crashes.fleet import open_fleet
from crashes.kills import finish


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A sound store in which some call is in doubt."""
    folder = tmp_path_factory.mktemp("original")

    async def make():
        store = f"sqlite:///{folder}/shop.db"
        async with open_fleet(store, folder, trees=3, verdicts=["approve"]) as fleet:
            worker = await fleet.start(linger=math.inf)
            await fleet.until(lambda: '"refund"' in fleet.file.read_text())
            await fleet.kill(worker)
            await fleet.start()
            findings = await finish(fleet)
        assert findings.doubts and findings.faults == {}
        return fleet.customers.orders

    return folder, trio.run(make)


async def faults_after(original, tmp_path, *, statement="", effect=None):
    folder = shutil.copytree(original[0], tmp_path / "copy")
    with closing(sqlite3.connect(folder / "shop.db")) as db:
        db.executescript(statement)
    file = folder / "effects.jsonl"
    if effect is not None:
        lines = file.read_text().splitlines()
        shipment = next(each for each in map(json.loads, lines) if each["tool"] == "ship")
        file.write_text("\n".join([*lines, json.dumps(shipment | effect)]))
    return (await audit(f"sqlite:///{folder}/shop.db", file, original[1])).faults


@pytest.mark.parametrize(
    ("fault", "statement"),
    [
        ("message lost or doubled", "DELETE FROM runs WHERE key = 'order-0'"),
        ("message lost or doubled", "UPDATE messages SET message = replace(message, 'r-0', 'r-1')"),
        ("decision lost", "UPDATE journal SET record = replace(record, '\"order-0\"', '\"eve\"')"),
        ("ledger damaged", "UPDATE ledger SET entry = replace(entry, 'intent', 'failed')"),
        ("history not paired", "UPDATE sessions SET message_count = 2"),
        ("doubt not listed", "DELETE FROM doubts"),
        ("run not ended", "UPDATE runs SET result = NULL WHERE key = 'order-0'"),
    ],
)
async def test_a_store_that_was_tampered_with(original, tmp_path, fault, statement):
    assert fault in await faults_after(original, tmp_path, statement=statement)


@pytest.mark.parametrize(
    ("fault", "effect"),
    [
        ("effect repeated", {}),
        ("effect repeated", {"tool": "reserve"}),
        ("effect without intent", {"id": "unheard-of", "order": "another"}),
    ],
)
async def test_an_effect_too_many(original, tmp_path, fault, effect):
    assert fault in await faults_after(original, tmp_path, effect=effect)
