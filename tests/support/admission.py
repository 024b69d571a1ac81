"""The observed cases of another admission pipeline: their set-up, and where we do better."""

from typing import TypedDict

import trio
from attrs import Factory, define

from greenroom import tool
from greenroom.effects import CostBudget, ExecutionPolicy, Idempotency, Ledger, MemoryIdempotency
from support.reference import load

CASES = load("admission.json", {"cases": []})["cases"]

DONE = {"done": True}
PASSED = [["input", "passed"], ["capability", "passed"]]
UNGATED = [*PASSED, ["approval", "skipped"]]
PLAIN = [*UNGATED, ["idempotency", "skipped"], ["budget", "skipped"]]
RAN = [["execution", "committed"], ["output", "passed"]]
SUCCESS = {"ok": True, "code": None, "stage": None, "executed": True, "output": DONE}
REPLAY = SUCCESS | {
    "executed": False,
    "evidence": [*UNGATED, ["idempotency", "skipped", "idempotency_duplicate"]],
    "ledger_phases": ["failed"],
}


def refusal(code, stage, before):
    evidence = [*before, [stage, "denied", code]]
    return {"ok": False, "code": code, "stage": stage, "executed": False, "evidence": evidence}


def key_refusal(code):
    return refusal(code, "idempotency", UNGATED)


# What we do in place of a case's known weakness, by the number of the call. A case whose only
# weakness is its HTTP status needs nothing here.
BETTER = {
    "default capability with an underscore in the name": {0: SUCCESS | {"evidence": PLAIN + RAN}},
    "policy: adapter raises": {0: refusal("execution_policy_unsatisfied", "policy", PASSED)},
    "policy: time limit overrun": {
        0: {
            "ok": False,
            "code": "deadline_exceeded",
            "stage": "execution",
            "evidence": [
                *PASSED,
                ["policy", "passed"],
                *PLAIN[2:],
                ["execution", "failed", "deadline_exceeded"],
            ],
        }
    },
    "duplicate": {1: REPLAY},
    "same key, different input": {1: key_refusal("idempotency_conflict")},
    "key is reusable exactly at its ttl": {1: REPLAY},
    "reservation expires during execution": {
        0: SUCCESS
        | {"evidence": [*UNGATED, ["idempotency", "passed"], ["budget", "skipped"], *RAN]},
        1: REPLAY,
    },
    "illegal key or namespace": dict.fromkeys(range(5), key_refusal("idempotency_key_invalid")),
    "key function raises": {0: key_refusal("idempotency_key_invalid")},
    "executor raises, then retry": {1: key_refusal("idempotency_in_doubt")},
    "cancelled during execution, then retry": {1: key_refusal("idempotency_in_doubt")},
    # An adapter is the host's code, and is cancelled like any other.
    "cancelled during admission": {
        0: {
            "budget_spent": {},
            "evidence": [
                *PASSED,
                ["policy", "passed"],
                ["approval", "skipped"],
                ["idempotency", "denied", "cancelled"],
            ],
            "stage": "idempotency",
        },
        1: SUCCESS
        | {
            "evidence": [
                *PASSED,
                ["policy", "passed"],
                ["approval", "skipped"],
                ["idempotency", "passed"],
                ["budget", "passed"],
                *RAN,
            ]
        },
    },
    "deadline already passed": {0: refusal("deadline_exceeded", "capability", PASSED[:1])},
    "invalid output keeps the key": {
        1: REPLAY | {"ok": False, "code": "output_invalid", "stage": "output"}
    },
    "dry run holds no key": {0: {"ledger_phases": ["dry-run"]}},
    "dry run spends budget": {
        0: {"budget_spent": {}, "ledger_phases": ["dry-run"]},
        1: SUCCESS
        | {"evidence": [*UNGATED, ["idempotency", "skipped"], ["budget", "passed"], *RAN]},
    },
    "ledger fills after execution": {0: refusal("ledger_failed", "execution", PLAIN)},
    "caller's ledger used for two calls": {1: SUCCESS | {"evidence": PLAIN + RAN}},
}
REFUSED_AT_DEFINITION = "policy: capability outside the ceiling"


class Done(TypedDict):
    done: bool


@define
class Turn:
    """One call of a case: its options, and what became of it."""

    options: dict
    scope: trio.CancelScope = Factory(trio.CancelScope)
    entered: trio.Event = Factory(trio.Event)
    released: trio.Event = Factory(trio.Event)
    seen: dict | None = None
    name: str = "fixture"
    limitations: tuple = ()

    async def cancel(self):
        self.scope.cancel()

    async def can_meet(self, policy):
        if self.options.get("cancel") == "during_policy":
            await self.cancel()
        if self.options["policy_adapter"] == "raises":
            raise OSError
        return self.options["policy_adapter"] == "satisfies"


class Stage:
    """What the calls of one case share."""

    def __init__(self, case, durable_keys):
        setup = case.get("setup") or {}
        self.contract, self.now, store = case["contract"], 0, setup.get("store")
        self.lifetime = (store or {}).get("ttl_ms", 86_400_000) / 1000
        self.keys = store and MemoryIdempotency(
            max_entries=store.get("max_entries", 10_000), clock=lambda: self.now / 1000
        )
        if store and store["durability"] == "durable":
            self.keys = durable_keys
        budget = setup.get("budget")
        self.budget = budget and CostBudget(budget["limits"], initial=budget.get("initial"))
        self.ledger = setup.get("ledger") and Ledger(**setup["ledger"])

    def tool(self, turn):
        options, contract = turn.options, self.contract

        async def execute(id: str, note: str = "") -> Done:
            turn.entered.set()
            self.now += options.get("advance_ms_in_executor", 0)
            if options.get("hold"):
                await turn.released.wait()
            if options.get("cancel") == "during_execution":
                await turn.cancel()
            if options.get("executor") == "sleeps_50ms":
                await trio.sleep_forever()
            if options.get("executor") == "raises":
                raise OSError
            return {"done": "yes"} if options.get("executor") == "returns_invalid" else DONE

        terms = {name: contract[name] for name in ("capability", "cost") if name in contract}
        if approval := contract.get("approval"):
            terms |= {"approval_level": approval["level"]} if "level" in approval else {}
            terms["approval"] = "required"
        if idempotency := contract.get("idempotency"):
            key = (lambda id: id) if idempotency["key"] == "input.id" else (lambda: 1 / 0)
            scope = idempotency["scope"]
            terms["idempotency"] = Idempotency(key, scope=scope, lifetime=self.lifetime)
        if policy := contract.get("policy"):
            terms["policy"] = ExecutionPolicy(**policy)
        return tool(execute, name=options.get("tool_name", contract["name"]), **terms)


def expectation(observed, better):
    expect = {"output": None, "dry_run": False, "budget_spent": None} | observed | better
    for name in ("http_status", "raised"):
        expect.pop(name, None)
    if not expect["ok"]:
        expect["output"] = None
    if "ledger_phases" not in better:
        # An intent means that the call started, so one that is refused has none.
        ending = "committed" if expect["ok"] else "failed"
        expect["ledger_phases"] = ["intent", ending] if expect["executed"] else [ending]
    return expect
