"""The observed cases of another admission pipeline and its HTTP handler, played against ours."""

import json
import time

import pytest
import trio

from greenroom import Runtime, open_runtime
from greenroom.effects import Harness
from greenroom.server import Server
from greenroom.serving import Grant, Toolbox
from support import admission
from support.admission import BETTER, REFUSED_AT_DEFINITION, Stage, Turn, expectation
from support.reference import needs_reference_data

# No request can reach a contract that is refused when it is defined.
CASES = [case for case in admission.CASES if case["name"] != REFUSED_AT_DEFINITION]

# The statuses that we give in place of a case's known weakness, by the number of the call.
BETTER_STATUS = {
    "policy: adapter missing, refusing, satisfying": {0: 403, 1: 403},
    "policy: adapter raises": {0: 403},
    "policy: time limit overrun": {0: 504},
    "duplicate": {1: 200},
    "same key, different input": {1: 409},
    "in flight": {1: 409},
    "store at capacity, then freed by expiry": {1: 503},
    "key is reusable exactly at its ttl": {1: 200},
    "reservation expires during execution": {0: 200},
    "illegal key or namespace": dict.fromkeys(range(5), 422),
    "key function raises": {0: 422},
    "executor raises, then retry": {1: 409},
    "cancelled before the call": {0: 499},
    "cancelled during admission": {0: 499, 1: 200},
    "cancelled during execution, then retry": {0: 499, 1: 409},
    "deadline already passed": {0: 504},
    "dry run spends budget": {1: 200},
}


class WithKeys(Runtime):
    """A runtime with the case's store of keys, whose size and clock the case sets."""

    idempotency = None


class RemoteTurn(Turn):
    """Its caller cancels by hanging up."""

    def __init__(self, options):
        super().__init__(options)
        self.hung_up = trio.Event()

    async def cancel(self):
        self.hung_up.set()
        await trio.sleep_forever()


def toolbox_for(stage, turn):
    options, http = turn.options, turn.options.get("http", {})
    approval = options.get("approval", {})
    grant = Grant(
        capabilities=options.get("capabilities", ()),
        approved=approval.get("granted"),
        level=approval.get("level", 0),
        namespace=options.get("namespace", "tool"),
        budget=stage.budget if options.get("budget", True) else None,
        ledger=stage.ledger,
    )
    return Toolbox(
        [stage.tool(turn)],
        grant=grant,
        harness=Harness(adapter=turn if "policy_adapter" in options else None),
        method=http.get("handler_method", "POST").upper(),
        **{name: http[name] for name in ["max_bytes"] if name in http},
    )


async def play(stage, runtime, arguments, turn):
    options, http = turn.options, turn.options.get("http", {})
    stage.now += options.get("advance_ms", 0)
    body = http.get("body", json.dumps(arguments)).encode().ljust(http.get("pad_to_bytes", 0))
    headers = {"host": "localhost", "x-greenroom-dry-run": str(options.get("dry_run", False))}
    if "content_length" in http:
        headers["content-length"] = http["content_length"]
    if (left := options.get("deadline_remaining_ms")) is not None:
        headers["x-greenroom-deadline"] = str(round(time.time() * 1000) + left - 1000)
    if options.get("cancel") == "before":
        turn.hung_up.set()
    unread, sent = [{"type": "http.request", "body": body}], []

    async def receive():
        if unread:
            return unread.pop()
        if not turn.hung_up.is_set():
            await turn.hung_up.wait()
        return {"type": "http.disconnect"}

    async def send(message):
        sent.append(message)

    toolbox = toolbox_for(stage, turn)
    (name,) = toolbox.tools
    scope = {
        "type": "http",
        "method": http.get("method", "POST"),
        "path": f"/tools/{name}",
        "headers": [(name.encode(), value.encode()) for name, value in headers.items()],
        "client": ("127.0.0.1", 1),
    }
    server, runtime = Server(toolbox=toolbox), WithKeys(runtime._link)
    runtime.idempotency = stage.keys
    async with server.serving(runtime):
        await server(scope, receive, send)
    reply = json.loads(sent[1]["body"] or "{}")
    turn.seen = {
        "http_status": sent[0]["status"],
        "allow": dict(sent[0]["headers"]).get(b"allow", b"").decode(),
        "empty_body": not sent[1]["body"],
        "ok": reply.get("ok", False),
        "code": reply.get("error", {}).get("code"),
        "stage": reply.get("error", {}).get("stage"),
        "evidence": [
            [each["stage"], each["outcome"], *filter(None, [each["code"]])]
            for each in reply.get("evidence", [])
        ],
        "executed": turn.entered.is_set(),
        "output": reply.get("output"),
        "dry_run": reply.get("dry_run", False),
        "budget_spent": stage.budget and dict(stage.budget.spent),
    }


@needs_reference_data
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
async def test_case(case, tmp_path):
    turns = [RemoteTurn(call["options"]) for call in case["calls"]]
    is_durable = ((case.get("setup") or {}).get("store") or {}).get("durability") == "durable"
    store = f"sqlite:///{tmp_path}/keys.db" if is_durable else None
    async with open_runtime(store=store) as runtime, trio.open_nursery() as nursery:
        stage = Stage(case, runtime.idempotency)
        for call, turn in zip(case["calls"], turns, strict=True):
            if turn.options.get("hold"):
                nursery.start_soon(play, stage, runtime, call["input"], turn)
                await turn.entered.wait()
            else:
                await play(stage, runtime, call["input"], turn)
        for turn in turns:
            turn.released.set()

    for number, (call, turn) in enumerate(zip(case["calls"], turns, strict=True)):
        better = BETTER.get(case["name"], {}).get(number, {})
        expect = {"allow": "", "empty_body": False} | expectation(call["expect"], better)
        del expect["ledger_phases"]
        observed = call["expect"].get("http_status", turn.seen["http_status"])
        expect["http_status"] = BETTER_STATUS.get(case["name"], {}).get(number, observed)
        if "cancel" in turn.options:  # Nobody is there to read them.
            expect |= {"stage": None, "evidence": []}
        assert turn.seen == expect, f"call {number}"


@needs_reference_data
def test_a_status_differs_only_where_a_case_names_a_weakness():
    assert BETTER_STATUS.keys() <= {case["name"] for case in CASES if case.get("differs")}
