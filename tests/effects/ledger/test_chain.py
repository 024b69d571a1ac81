"""The ledger's links, and a ledger in memory."""

import hmac
import json

import pytest

from greenroom import GreenroomError
from greenroom.effects import Ledger, LedgerEntry, invoke
from greenroom.effects._ledger.links import entry_text, read_entry
from support.reference import load, needs_reference_data

ENTRY = LedgerEntry(at=5, capability="orders.write")


@needs_reference_data
@pytest.mark.parametrize("number", range(3))
def test_a_reference_vector(number):
    vector = load("admission.json", None)["ledger_vectors"][number]
    ledger = Ledger(vector["path"], declared=vector["declared"])
    for entry in vector["entries"]:
        ledger.append(read_entry(json.dumps(entry | {"error": entry.get("error", {}).get("code")})))
    chain = ledger.seal()
    assert {"hashes": list(chain.hashes), "head": chain.head} == vector["chain"]


def test_a_link_is_compact_json_in_a_fixed_order():
    fields = {"effect_id": 'e"1', "target": "tool:x", "cost": {"ms": 2.0, "calls": 1}, "code": "no"}
    assert entry_text(3, LedgerEntry(at=1.5, capability="a.b", phase="failed", **fields)) == (
        '{"seq":3,"at":1.5,"effectId":"e\\"1","capability":"a.b","phase":"failed",'
        '"target":"tool:x","cost":{"calls":1,"ms":2},"error":"no"}'
    )


@pytest.mark.parametrize(
    ("number", "printed"),
    [
        (0.0, "0"),
        (-0.0, "0"),
        (100.0, "100"),
        (0.1 + 0.2, "0.30000000000000004"),
        (1e-6, "0.000001"),
        (1.5e-7, "1.5e-7"),
        (1e20, "100000000000000000000"),
        (1e21, "1e+21"),
    ],
)
def test_numbers_are_printed_as_javascript_prints_them(number, printed):
    assert f'"at":{printed},' in entry_text(0, LedgerEntry(at=number, capability="a"))


@pytest.mark.parametrize(
    "fields",
    [
        {"at": -1},
        {"at": float("nan")},
        {"capability": "Ana's order"},
        {"phase": "done"},
        {"effect_id": "x" * 65},
        {"target": "two words"},
        {"digest": "AB" * 32},
        {"code": "It broke."},
    ],
)
def test_a_field_that_could_hold_a_value_is_refused(fields):
    with pytest.raises(ValueError):
        Ledger().append(LedgerEntry(**{"at": 5, "capability": "a"} | fields))


def test_a_full_or_sealed_ledger_takes_nothing():
    full, sealed = Ledger(max_entries=1), Ledger()
    full.append(ENTRY)
    assert sealed.seal() == sealed.seal()
    for ledger in (full, sealed):
        with pytest.raises(GreenroomError, match="Start another"):
            ledger.append(ENTRY)


async def test_a_digest_is_keyed_and_a_late_fault_discards_no_result():
    ledger = Ledger(key=b"k" * 16)

    async def pay(cents: int) -> str:
        ledger.seal()
        return "paid"

    result = await invoke(pay, {"cents": 5}, capabilities=["tool.execute.pay"], ledger=ledger)
    [intent] = ledger.entries
    assert intent.digest == hmac.new(b"k" * 16, b'{"cents":5}', "sha256").hexdigest()
    assert result.output == "paid"
    with pytest.raises(ValueError, match="16 bytes"):
        Ledger(key=b"short")
