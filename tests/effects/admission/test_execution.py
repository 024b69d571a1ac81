import asyncio
import enum
import json
import threading
from collections.abc import Awaitable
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

from greenroom import Agent, Context, ToolError, open_runtime, tool
from greenroom.effects import Ledger, MemoryIdempotency, invoke
from greenroom.effects._admission.site import Refused
from greenroom.effects._outputs.outlet import MAX_RESULT_BYTES, MAX_TEXT_BYTES, PLAIN
from greenroom.effects._tools.writing import write_json
from greenroom.kernel import ResultKind
from greenroom.simulation import Call, ScriptedModel

MARKER = "\n[output truncated]"


async def run(made, **options):
    return await invoke(made, capabilities=[made.capability], **options)


def verdict(result):
    return result.kind, result.started, result.error.code, result.error.stage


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
    assert verdict(finished) == (ResultKind.FAILED, True, "execution_failed", "execution")
    assert finished.text == text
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
    ledger = Ledger()
    with trio.move_on_after(1) as scope:
        await run(tool(function, timeout=timeout), ledger=ledger)
    assert scope.cancelled_caught
    assert [(each.phase, each.code) for each in ledger.entries] == [
        ("intent", None),
        ("failed", "cancelled"),
    ]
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

    @tool(timeout=5)
    def stuck(ctx: Context):
        trio.from_thread.run_sync(mock_clock.jump, 5)
        release.wait(30)
        ctx.progress("late")
        reported.set()

    assert (await run(stuck)).kind is ResultKind.IN_DOUBT
    release.set()
    assert await trio.to_thread.run_sync(reported.wait, 30)


@pytest.mark.parametrize(
    ("given", "timeout", "expected"),
    [(None, None, None), (50, None, 50), (None, 5, 15), (50, 5, 15), (12, 5, 12)],
)
async def test_the_timeout_starts_after_the_approval(given, timeout, expected, autojump_clock):
    deadlines = []

    @tool(timeout=timeout, approval="required")
    async def note(ctx: Context):
        deadlines.append(ctx.deadline)

    async def approve(request):
        await trio.sleep(10)
        return True

    agent = Agent(ScriptedModel([Call("note"), "done"]), tools=[note])
    async with open_runtime(approve=approve) as runtime:
        start = runtime.now()
        await runtime.session(agent).run("Go", timeout=given)
    assert deadlines == [expected and pytest.approx(start + expected, abs=0.01, rel=0)]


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
    finished = await returning(Any, ["x" * (MAX_RESULT_BYTES - 1000), value])
    assert (finished.kind, len(finished.text)) == (ResultKind.OK, MAX_RESULT_BYTES)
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


async def test_a_fault_past_the_cut_loses_neither_the_result_nor_the_key():
    @tool(idempotency=lambda: "once")
    async def rows():
        return ["x" * MAX_RESULT_BYTES, object()]

    keys = MemoryIdempotency()
    first, again = await run(rows, idempotency=keys), await run(rows, idempotency=keys)
    assert first.ok and again.replayed and again.text == first.text


async def test_a_number_is_the_same_input_however_it_is_written():
    @tool(idempotency=lambda: "once")
    async def pay(amount: float) -> None: ...

    host = {"capabilities": [pay.capability], "idempotency": MemoryIdempotency()}
    results = [await invoke(pay, {"amount": amount}, **host) for amount in (10, 10.0, 10.5)]
    assert results[1].replayed and results[2].error.code == "idempotency_conflict"


async def test_a_predicate_that_raises_denies():
    result = await run(tool(lambda: None, name="f", approval=lambda: 1 / 0))
    assert verdict(result) == (ResultKind.DENIED, False, "approval_denied", "approval")


@pytest.mark.parametrize("option", [{"capabilities": None}, {"cancel_scope": 5}, {"budget": {}}])
async def test_a_bad_option_is_named(option):
    with pytest.raises(TypeError, match=f"^{min(option)} "):
        await invoke(tool(lambda: None, name="f"), **option)


async def test_a_result_is_written_only_up_to_so_many_values():
    written, marker = (await returning(Any, range(10**12))).text.split("\n")
    assert json.loads(written) == list(range(249_999))
    assert marker == "[output truncated after 250,000 values]"
