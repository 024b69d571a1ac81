"""The terms of a contract are checked when it is defined."""

import time

import pytest

from greenroom import Context, tool
from greenroom.effects import (
    Annotations,
    CostBudget,
    ExecutionPolicy,
    Idempotency,
    MemoryIdempotency,
    invoke,
)

POLICY = {"filesystem": "cwd", "network": "deny", "time_ms": 5, "capability_ceiling": ["a.b"]}


async def pay(order: int, context: Context) -> float:
    return min(context.time_left(), 10**9)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: tool(pay, capability="Orders"), "lower-case"),
        (lambda: tool(pay, description=" "), "not blank"),
        (lambda: tool(pay, approval_level=0), "from 1 to"),
        (lambda: tool(pay, approval="none", approval_level=1), "asks nobody"),
        (lambda: tool(pay, approval=lambda arguments: True), "takes `arguments`.*by name: order"),
        (lambda: tool(pay, idempotency=lambda context: 1), "takes `context`"),
        (lambda: tool(pay, idempotency="order"), "is a function"),
        (lambda: Idempotency(str, scope="forever"), "request"),
        (lambda: tool(pay, cost={"credits": float("inf")}), "finite"),
        (lambda: tool(pay, cost={f"axis{n}": 1 for n in range(9)}), "limit is 8"),
        (lambda: tool(pay, sensitivity="private"), "secret"),
        (lambda: tool(pay, annotations={"title": "Pay"}), "Annotations"),
        (lambda: tool(pay, policy=ExecutionPolicy(**POLICY)), "add 'tool.execute.pay'"),
        (lambda: ExecutionPolicy(**POLICY | {"time_ms": 0.5}), "whole number"),
        (lambda: ExecutionPolicy(**POLICY | {"filesystem": "all"}), "cwd"),
        (lambda: CostBudget({"a": 1}, initial={"a": 2}), "over its limit"),
    ],
)
def test_a_bad_term_is_refused_with_its_fix(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_misspelt_term_is_refused():
    with pytest.raises(TypeError, match="no option 'aproval'"):
        tool(pay, aproval="required")


def test_labels_are_kept():
    hints = Annotations(title="Pay", destructive=True)
    terms = tool(pay, sensitivity="sensitive", annotations=hints).terms
    assert (terms.sensitivity, terms.annotations) == ("sensitive", hints)


async def test_a_default_capability_is_valid_and_its_own_for_any_name():
    tools = [tool(pay, name=name) for name in ("pay", "Pay", "a..b", "a.-b", "-", "P" * 128)]
    assert len({each.capability for each in tools}) == len(tools)
    for each in tools:
        assert (await invoke(each, {"order": 1}, capabilities=[each.capability])).ok


async def test_a_call_that_says_how_long_it_takes_needs_that_long(autojump_clock):
    slow, keys = (
        tool(pay, cost={"ms": 60_000}, idempotency=lambda order: order),
        MemoryIdempotency(),
    )
    budget = CostBudget({"ms": 60_000})
    options = {"capabilities": [slow.capability], "budget": budget, "idempotency": keys}
    hurried = await invoke(slow, {"order": 1}, deadline=time.time() + 59, **options)
    assert (hurried.error.code, hurried.started, budget.spent) == ("deadline_exceeded", False, {})
    assert (
        60
        < (await invoke(slow, {"order": 1}, deadline=time.time() + 999, **options)).output
        <= 1000
    )


@pytest.mark.parametrize(
    "arguments", [{"order": "x" * 2**21}, {"order": [1] * 2**21}, "[" * 10**6], ids=range(3)
)
async def test_arguments_over_a_limit_are_refused_and_never_cut(arguments):
    async def take(order: str | list[int]) -> None:
        pytest.fail("it ran")

    result = await invoke(take, arguments, capabilities=["tool.execute.take"])
    assert result.error.code == "input_invalid"
