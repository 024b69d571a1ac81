"""Tools that wait, fail, ask and clean up."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import trio

from greenroom.effects._executors.custom import CustomExecutor
from greenroom.effects._harness.settings import Harness
from greenroom.effects._requests.request import Custom
from greenroom.effects._tools.context import Context
from greenroom.effects._tools.contract import Tool, tool
from greenroom.effects._tools.errors import ToolError, UserInterrupt
from greenroom.effects._tools.terms import Annotations, Idempotency
from greenroom.kernel import Risk
from greenroom.simulation._models import Call

_READS = Annotations(read_only=True)


@cache
def stock_calls() -> list[tuple[Tool, Call]]:
    """Each tool, with a call to it."""
    tools: list[Tool] = [
        tool(_at_once, name="at_once", annotations=_READS),
        tool(_in_a_thread, name="in_a_thread"),
        tool(_slowly, name="slowly", annotations=_READS),
        tool(_slowly, name="too_slowly", timeout=1),
        tool(_slowly, name="gated", approval="required"),
        tool(_in_a_thread, name="gated_briefly", approval="required", approval_timeout=10),
        tool(_at_once, name="gated_if_large", approval=lambda n: n > 1, approval_level=1),
        tool(_slowly, name="keyed", idempotency=lambda n: n, cost={"credits": 1}),
        tool(_at_once, name="keyed_briefly", idempotency=Idempotency(lambda n: n, lifetime=3)),
        tool(_slowly, name="costly", cost={"credits": 2.5}),
        tool(_requesting, name="requesting", idempotency=lambda n: n, cost={"credits": 1}),
        tool(_slowly, name="repeatable", repeatable=True, idempotency=lambda n: n),
        tool(_failing, name="failing"),
        tool(_cleaning_up, name="cleaning_up"),
        tool(_fanning_out, name="fanning_out"),
    ]
    calls = [(each, Call(each.name, n=2)) for each in tools]
    return [*calls, (tools[0], Call("at_once", n="not a number"))]


async def _at_once(n: int) -> int:
    return n


def _in_a_thread(n: int) -> int:
    return n


async def _slowly(n: int, context: Context[None]) -> int:
    for done in range(n):
        await trio.sleep(1)
        context.progress(f"{done + 1} of {n}")
    return n


async def _requesting(n: int) -> Custom:
    return Custom("work", {"n": n}, risk=Risk.HIGH)


async def _work(payload: Mapping[str, Any], context: Context[None]) -> int:
    return await _slowly(payload["n"], context)


HARNESS = Harness(executors=[CustomExecutor("work", _work)])


async def _failing(n: int) -> int:
    await trio.lowlevel.checkpoint()
    raise ToolError("That did not work.")


async def _cleaning_up(n: int) -> int:
    try:
        await trio.sleep(n)
    finally:
        with trio.move_on_after(5, shield=True):
            await trio.sleep(1)
    return n


async def _fanning_out(n: int) -> int:
    async with trio.open_nursery() as nursery:
        for seconds in range(n):
            nursery.start_soon(trio.sleep, seconds)
    return n


@tool(annotations=_READS)
async def wordy(n: int) -> str:
    """Say much."""
    return "".join(f"Line {line} of a long r\u00e9sum\u00e9.\n" for line in range(n))


@tool
async def interrupted(n: int) -> int:
    """Have the user take the step back."""
    await trio.sleep(n)
    raise UserInterrupt("Not that.")


@tool(mounted=False)
async def spare(n: int) -> int:
    """Be of no use until it is mounted."""
    await trio.sleep(n)
    return n
