"""Random trees of scripted agents, with tools that wait, fail, ask and clean up."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from random import Random
from typing import Any

import trio

from greenroom._agent import Agent
from greenroom.effects._executors.custom import CustomExecutor
from greenroom.effects._harness.settings import Harness
from greenroom.effects._requests.request import Custom
from greenroom.effects._tools.context import Context
from greenroom.effects._tools.contract import Tool, tool
from greenroom.effects._tools.errors import ToolError
from greenroom.effects._tools.terms import Idempotency
from greenroom.kernel import Limits, Risk
from greenroom.simulation._models import Call, Item, ScriptedModel

_RUNS_SCRIPTED = 3


def random_agent(
    random: Random, *, depth: int = 2, calls: Sequence[tuple[Callable[..., Any], Call]] = ()
) -> Agent:
    """An agent with up to `depth` levels of sub-agents, each with a script and random limits.

    `calls` are tools of your own to mix in, each with a call: `(refund, Call("refund", n=1))`.
    Some of the stock tools need approval, have idempotency keys, cost credits or return requests.
    """
    return _agent(random, "root", depth, [*_stock_calls(), *calls])


def _agent(
    random: Random, name: str, depth: int, calls: Sequence[tuple[Callable[..., Any], Call]]
) -> Agent:
    chosen = random.sample(calls, random.randint(1, 4))
    tools: dict[str, Any] = {call.name: function for function, call in chosen}
    possible = [call for _, call in chosen]
    for number in range(random.randint(0, 2) if depth else 0):
        child = _agent(random, f"{name}_{number}", depth - 1, calls)
        tools[child.name] = child.as_tool()
        possible.append(Call(child.name, task="Do your part."))

    script: list[Item] = []
    for _ in range(_RUNS_SCRIPTED if name == "root" else 1):
        for _ in range(random.randint(0, 3)):
            script.append([random.choice(possible) for _ in range(random.randint(1, 3))])
        script.append(f"That is all from {name}.")
    model = ScriptedModel(
        script,
        latency=random.choice([0, 0, 0.5, 2]),
        max_concurrency=_sometimes(random, 1, 2),
        timeout=_sometimes(random, 1, 30),
    )
    return Agent(
        model, name=name, tools=list(tools.values()), limits=_limits(random), harness=_HARNESS
    )


def _limits(random: Random) -> Limits:
    credits = random.choice([None, None, None, 0, 3, 7])
    return Limits(
        spend=None if credits is None else {"credits": credits},
        turns=_sometimes(random, 0, 3),
        seconds=_sometimes(random, 0, 20),
        tokens=_sometimes(random, 0, 1500),
        model_calls=_sometimes(random, 0, 10),
        tool_calls=_sometimes(random, 0, 6),
        depth=_sometimes(random, 0, 1),
    )


def _sometimes(random: Random, low: int, high: int) -> int | None:
    return random.randint(low, high) if random.randint(0, 9) == 9 else None


@cache
def _stock_calls() -> list[tuple[Tool, Call]]:
    tools: list[Tool] = [
        tool(_at_once, name="at_once"),
        tool(_in_a_thread, name="in_a_thread"),
        tool(_slowly, name="slowly"),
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


_HARNESS = Harness(executors=[CustomExecutor("work", _work)])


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
