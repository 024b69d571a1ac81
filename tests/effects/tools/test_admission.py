import asyncio
import enum
import json
import threading
from collections.abc import Awaitable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import PurePosixPath
from typing import Any, TypedDict

import attrs
import pydantic
import pytest
import trio
import trio.testing
from hypothesis import given
from hypothesis import strategies as st

from greenroom.effects._host import Host
from greenroom.effects._outputs.outlet import MAX_TEXT_BYTES, PLAIN
from greenroom.effects._tools.admission import Call, Finished, NeedsApproval, Refused, admit
from greenroom.effects._tools.context import Context
from greenroom.effects._tools.contract import tool
from greenroom.effects._tools.errors import ToolError
from greenroom.effects._tools.writing import write_json
from greenroom.kernel import ResultKind
from support.reference import load, needs_reference_data

MARKER = "\n[output truncated]"


class VirtualHost(Host):
    def now(self):
        return trio.current_time()


class Site:
    """Notes each step in `steps`, and raises at a step that is named in `errors`."""

    def __init__(self, *, limiter=None, deadline=None, **errors):
        self.host = VirtualHost()
        self.steps = []
        self._limiter = limiter
        self._deadline = deadline
        self._errors = errors

    def permit(self, tool):
        return None if self._limiter is None else self._hold()

    @asynccontextmanager
    async def _hold(self):
        async with self._limiter:
            self._step("permit")
            try:
                yield
            finally:
                self._step("release")

    async def context(self, tool):
        self._step("context")
        return Context(deps="deps", deadline=self._deadline, report=self.steps.append)

    async def record_intent(self, tool):
        self._step("intent")

    async def call(self, tool, function):
        return await self.host.call_tool(function, blocking=tool.blocking, run_id="", call_id="")

    def _step(self, name):
        self.steps.append(name)
        if name in self._errors:
            raise self._errors[name]


async def run(made, arguments="", site=None, *, granted=True, approved=False):
    capabilities = frozenset([made.capability] if granted else [])
    call = Call(arguments_json=arguments, capabilities=capabilities, approved=approved)
    return await admit(made, call, site or Site())


def verdict(finished):
    return finished.kind, finished.started, finished.code, finished.stage


@tool(approval="required")
def refund(cents: int, ctx: Context[str]) -> str:
    ctx.progress("running")
    return f"{cents} with {ctx.deps}"


async def test_the_first_refusal_ends_the_call():
    site = Site(limiter=trio.CapacityLimiter(1))
    invalid = await run(refund, '{"cents": "1"}', site, granted=False)
    assert verdict(invalid) == (ResultKind.FAILED, False, "input_invalid", "input")
    assert "$.cents: Expected `int`" in invalid.text
    denied = await run(refund, '{"cents": 1}', site, granted=False)
    assert verdict(denied) == (ResultKind.DENIED, False, "capability_denied", "capability")
    asked = await run(refund, '{"cents": 1, "c\\u0065nts": 900}', site)
    assert asked == NeedsApproval('{"cents":900}')
    assert site.steps == []

    done = await run(refund, asked.arguments_json, site, approved=True)
    assert done == Finished("900 with deps", ResultKind.OK, True, None, "output")
    assert site.steps == ["context", "permit", "intent", "running", "release"]


@pytest.mark.parametrize(
    ("errors", "code", "text"),
    [
        ({"context": OSError("private")}, "execution_failed", "failed with OSError."),
        ({"permit": OSError("private")}, "execution_failed", "failed with OSError."),
        ({"intent": Refused("budget_exceeded", "No budget.")}, "budget_exceeded", "No budget."),
    ],
)
async def test_a_site_can_keep_a_tool_from_starting(errors, code, text):
    site = Site(limiter=trio.CapacityLimiter(1), **errors)
    finished = await run(refund, '{"cents": 1}', site, approved=True)
    assert verdict(finished) == (ResultKind.FAILED, False, code, "execution")
    assert finished.text.endswith(text)
    assert "running" not in site.steps


async def test_a_permit_that_fails_on_release_does_not_hide_the_result(caplog):
    site = Site(limiter=trio.CapacityLimiter(1), release=OSError())
    finished = await run(refund, '{"cents": 1}', site, approved=True)
    assert (finished.text, finished.started) == ("1 with deps", True)
    assert "OSError" in caplog.text


async def test_an_async_tool_costs_no_checkpoint_and_no_scope(monkeypatch):
    @tool
    async def quick(ctx: Context) -> int:
        return 1

    with monkeypatch.context() as patch, trio.testing.assert_no_checkpoints():
        patch.delattr(trio.CancelScope, "__enter__")
        assert (await run(quick)).text == "1"


async def test_a_sync_tool_runs_in_a_thread_and_its_awaitable_does_not():
    async def later(first):
        return [first, threading.get_ident()]

    @tool
    def where() -> Awaitable[list[int]]:
        return later(threading.get_ident())

    first, second = json.loads((await run(where)).text)
    assert first != second == threading.get_ident()


@pytest.mark.parametrize(
    ("error", "text"),
    [
        (ToolError("No such order \ud800"), "No such order \ufffd"),
        (ExceptionGroup("", [ToolError("No such order")]), "No such order"),
        (ExceptionGroup("private", [ToolError("a"), OSError()]), "f failed with ExceptionGroup."),
        (KeyError("private"), "f failed with KeyError."),
        (SystemExit("private"), "f failed with SystemExit."),
        (asyncio.CancelledError("private"), "f failed with CancelledError."),
        (trio.TooSlowError("private"), "f failed with TooSlowError."),
        (Refused("budget_exceeded", "private"), "f failed with Refused."),
    ],
)
@pytest.mark.parametrize("blocking", [False, True])
async def test_an_exception_is_a_result(error, text, blocking, caplog):
    def fail():
        raise error

    async def fail_async():
        raise error

    finished = await run(tool(fail if blocking else fail_async, name="f"))
    assert finished == Finished(text, ResultKind.FAILED, True, "execution_failed", "execution")
    logged = [(record.name, record.exc_info[1]) for record in caplog.records]
    assert logged == ([("greenroom.tools", error)] if "failed" in text else [])


async def test_a_keyboard_interrupt_is_not_a_result():
    @tool
    async def interrupted():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        await run(interrupted)


async def sleep():
    await trio.sleep_forever()


async def fail_in_cleanup():
    try:
        await trio.sleep_forever()
    finally:
        raise OSError


async def fail_in_a_group():
    try:
        await trio.sleep_forever()
    except trio.Cancelled as cancelled:
        raise BaseExceptionGroup("", [OSError(), cancelled]) from None


@pytest.mark.parametrize("timeout", [None, 10])
@pytest.mark.parametrize("function", [sleep, fail_in_a_group])
async def test_cancellation_propagates(function, timeout, autojump_clock, caplog):
    site = Site(limiter=trio.CapacityLimiter(1))
    with trio.move_on_after(1) as scope:
        await run(tool(function, timeout=timeout), site=site)
    assert scope.cancelled_caught
    assert site.steps == ["permit", "intent", "release"]
    assert ("OSError" in caplog.text) == (function is fail_in_a_group)


@pytest.mark.parametrize("function", [sleep, fail_in_cleanup, fail_in_a_group])
async def test_a_timeout_leaves_the_call_in_doubt(function, autojump_clock):
    finished = await run(tool(function, timeout=5))
    assert verdict(finished) == (ResultKind.IN_DOUBT, True, "deadline_exceeded", "execution")
    assert "started, and may have taken effect" in finished.text
    assert trio.current_time() == 5


async def test_a_tool_that_finishes_despite_its_timeout_succeeds(autojump_clock):
    @tool(timeout=1)
    async def stubborn():
        with trio.CancelScope(shield=True):
            await trio.sleep(2)
        return "done"

    assert (await run(stubborn)).text == "done"


async def test_a_thread_that_times_out_is_abandoned_and_can_still_report(mock_clock):
    release, reported = threading.Event(), threading.Event()
    site = Site()

    @tool(timeout=5)
    def stuck(ctx: Context):
        trio.from_thread.run_sync(mock_clock.jump, 5)
        release.wait(30)
        ctx.progress("late")
        reported.set()

    assert (await run(stuck, site=site)).kind is ResultKind.IN_DOUBT
    release.set()
    await trio.to_thread.run_sync(reported.wait, 30)
    assert site.steps[-1] == "late"


@pytest.mark.parametrize(
    ("given", "timeout", "expected"),
    [(None, None, None), (50, None, 50), (None, 5, 15), (50, 5, 15), (12, 5, 12)],
)
async def test_the_timeout_starts_with_the_permit(given, timeout, expected, autojump_clock):
    @tool(timeout=timeout)
    async def deadline(ctx: Context):
        await trio.sleep(1)
        return ctx.deadline

    limiter = trio.CapacityLimiter(1)

    async def hold(task_status):
        async with limiter:
            task_status.started()
            await trio.sleep(10)

    async with trio.open_nursery() as nursery:
        await nursery.start(hold)
        finished = await run(deadline, site=Site(limiter=limiter, deadline=given))
    assert json.loads(finished.text) == expected


class Size(enum.StrEnum):
    BIG = "big"


class Money(pydantic.BaseModel):
    amount: float


@attrs.frozen
class Receipt:
    paid: Money
    _token: str = "private"


@dataclass
class Parcel:
    weight: int


class Done(TypedDict):
    done: bool


class Measured(float):
    pass


class Broken(dict):
    def items(self):
        raise OSError("private")


async def returning(annotation, value):
    async def function() -> annotation:
        return value

    return await run(tool(function))


def loop():
    value = []
    value += [value, value]
    return value


@pytest.mark.parametrize(
    ("annotation", "value", "text"),
    [
        (str, 'say "hi"\n', 'say "hi"\n'),
        (str, "\ud800", "\ufffd"),
        (None, None, "null"),
        (float, 1, "1"),
        (float, Measured(1.5), "1.5"),
        (Size, Size.BIG, "big"),
        (list[str], ("é", Size.BIG), '["é","big"]'),
        (set[str], set("cab"), '["a","b","c"]'),
        (Any, {"\ud800": ["\udc00"]}, '{"\ufffd":["\ufffd"]}'),
        (Any, {1: date(2020, 1, 2), None: PurePosixPath("/a")}, '{"1":"2020-01-02","null":"/a"}'),
        (Receipt, Receipt(Money(amount=1.5)), '{"paid":{"amount":1.5}}'),
        (list[Parcel | Done], [Parcel(1), {"done": True}], '[{"weight":1},{"done":true}]'),
    ],
    ids=range(12),
)
async def test_output_becomes_text(annotation, value, text):
    finished = await returning(annotation, value)
    assert (finished.text, finished.kind, type(finished.text)) == (text, ResultKind.OK, str)


@pytest.mark.parametrize(
    ("annotation", "value", "reason"),
    [
        (str, None, "Expected `str`, got `null`"),
        (int, "1", "Expected `int`"),
        (int, True, "Expected `int`"),
        (None, "text", "Expected `null`"),
        (list[str], "text", "Expected `array`"),
        (dict[str, list[int]], {"a": [1, "2"]}, "$.a[1]: Expected `int`"),
        (Parcel, Parcel("heavy"), "$.weight"),
        (Parcel, {"weight": 1}, "Expected `Parcel`"),
        (Done, {}, "$.done: Required"),
        (Money, Parcel(1), "Money"),
        (Any, {"a": [float("nan")]}, "$.a[0]: JSON has no way to write nan"),
        (Money, Money(amount=float("inf")), "$.amount"),
        (int, 10**5000, "digits"),
        (Any, loop(), "contains itself"),
        (Any, [object()], "$[0]: JSON has no way to write a `object`"),
        (Any, {(1, 2): 3}, "cannot be a key"),
        (Any, {1: 1, "1": 2}, "Two keys"),
        (Any, Broken(), "failed with OSError."),
    ],
    ids=range(18),
)
async def test_invalid_output_says_that_the_tool_ran(annotation, value, reason):
    finished = await returning(annotation, value)
    assert verdict(finished) == (ResultKind.FAILED, True, "output_invalid", "output")
    assert "did run" in finished.text
    assert reason in finished.text


async def test_vast_output_is_cut_without_being_worked_out():
    value = [1]
    for _ in range(50):
        value = [value, value]
    finished = await returning(Any, value)
    assert (finished.kind, len(finished.text)) == (ResultKind.OK, MAX_TEXT_BYTES)
    assert finished.text.endswith(MARKER)


async def test_an_error_is_truncated_too():
    @tool
    async def verbose():
        raise ToolError("x" * 2 * MAX_TEXT_BYTES)

    assert len((await run(verbose)).text) == MAX_TEXT_BYTES


@pytest.mark.parametrize("item", [7, "é€", {"key": [None, 1.5]}, "x" * 50_000], ids=range(4))
def test_what_is_shown_of_long_json_is_exact(item):
    value = [item] * (10 * MAX_TEXT_BYTES // len(str(item)))
    whole = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    assert PLAIN.text(write_json(value)) == PLAIN.text(whole)


@given(st.sampled_from("aé€😀"), st.integers(-4, 4))
def test_text_is_cut_between_characters(character, excess):
    count, padding = divmod(MAX_TEXT_BYTES + excess, len(character.encode()))
    text = "a" * padding + character * count
    cut = PLAIN.text(text)
    if excess <= 0:
        assert cut == text
    else:
        assert cut.endswith(MARKER)
        assert text.startswith(cut.removesuffix(MARKER))
        assert MAX_TEXT_BYTES - 4 < len(cut.encode()) <= MAX_TEXT_BYTES


# The runtime, not admission, turns a person's refusal into a result; so those calls are left out.
REFERENCE_CASES = [
    "plain success",
    "invalid input",
    "capability absent, unrelated or only a prefix",
    "default capability comes from the name",
    "approval required",
    "executor raises",
    "invalid output",
]


@needs_reference_data
@pytest.mark.parametrize("name", REFERENCE_CASES)
async def test_reference_case(name):
    [case] = [case for case in load("admission.json", None)["cases"] if case["name"] == name]
    contract = case["contract"]

    async def execute(id: str) -> Done:
        if options.get("executor") == "raises":
            raise OSError
        return {"done": "yes" if options.get("executor") == "returns_invalid" else True}

    approval = contract.get("approval", {}).get("kind", "none")
    made = tool(execute, name=contract["name"], approval=approval)
    made = attrs.evolve(made, capability=contract.get("capability", made.capability))
    for step in case["calls"]:
        options, expect = step["options"], step["expect"]
        if expect["code"] == "approval_denied":
            continue
        call = Call(
            arguments_json=json.dumps(step["input"]),
            capabilities=frozenset(options.get("capabilities", ())),
            approved="approval" in options,
        )
        result = await admit(made, call, Site())
        if isinstance(result, NeedsApproval):
            seen = ("approval_required", "approval", False)
        else:
            seen = (result.code, result.code and result.stage, result.started)
        assert seen == (expect["code"], expect["stage"], expect["executed"])
