"""The observed cases of another admission pipeline, played against ours."""

import time

import pytest
import trio

from greenroom import open_runtime
from greenroom.effects import Harness, invoke
from support import admission
from support.admission import BETTER, REFUSED_AT_DEFINITION, Stage, Turn, expectation
from support.reference import needs_reference_data

CASES = [
    case for case in admission.CASES if not any("http" in call["options"] for call in case["calls"])
]


async def play(stage, arguments, turn):
    options = turn.options
    stage.now += options.get("advance_ms", 0)
    if options.get("cancel") == "before":
        turn.scope.cancel()
    approval, left = options.get("approval", {}), options.get("deadline_remaining_ms")
    entries_before = len(stage.ledger.entries) if stage.ledger else 0
    result = await invoke(
        stage.tool(turn),
        arguments,
        harness=Harness(adapter=turn if "policy_adapter" in options else None),
        capabilities=options.get("capabilities", ()),
        approved=approval.get("granted"),
        level=approval.get("level", 0),
        idempotency=stage.keys,
        namespace=options.get("namespace", "tool"),
        budget=stage.budget if options.get("budget", True) else None,
        ledger=stage.ledger,
        dry_run=options.get("dry_run", False),
        deadline=None if left is None else time.time() + left / 1000 - 1,
        cancel_scope=turn.scope,
    )
    entries = stage.ledger.entries[entries_before:] if stage.ledger else result.ledger.entries
    assert [each.seq for each in result.evidence] == list(range(len(result.evidence)))
    turn.seen = {
        "ok": result.ok,
        "code": result.error and result.error.code,
        "stage": result.error and result.error.stage,
        "evidence": [[e.stage, e.outcome, *filter(None, [e.code])] for e in result.evidence],
        "executed": turn.entered.is_set(),
        "output": result.output,
        "dry_run": result.dry_run,
        "budget_spent": stage.budget and dict(stage.budget.spent),
        "ledger_phases": [entry.phase for entry in entries],
    }


@needs_reference_data
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
async def test_case(case, tmp_path):
    turns = [Turn(call["options"]) for call in case["calls"]]
    async with open_runtime(store=f"sqlite:///{tmp_path}/keys.db") as runtime:
        stage = Stage(case, runtime.idempotency)
        if case["name"] == REFUSED_AT_DEFINITION:
            with pytest.raises(ValueError, match="could never run"):
                stage.tool(turns[0])
            return
        async with trio.open_nursery() as nursery:
            for call, turn in zip(case["calls"], turns, strict=True):
                if turn.options.get("hold"):
                    nursery.start_soon(play, stage, call["input"], turn)
                    await turn.entered.wait()
                else:
                    await play(stage, call["input"], turn)
            for turn in turns:
                turn.released.set()
    for number, (call, turn) in enumerate(zip(case["calls"], turns, strict=True)):
        better = BETTER.get(case["name"], {}).get(number, {})
        assert turn.seen == expectation(call["expect"], better), f"call {number}"


@needs_reference_data
def test_we_differ_only_where_a_case_names_a_weakness():
    weak = {case["name"] for case in CASES if case.get("differs")}
    assert {*BETTER, REFUSED_AT_DEFINITION} <= weak
