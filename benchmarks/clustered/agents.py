"""The agents, with scripted models, and the runtime that each worker opens."""

import os
import time
from pathlib import Path

import trio

from greenroom import Agent, Context, open_runtime
from greenroom.simulation import Call, ScriptedModel

TURNS = 5
TOOL_SECONDS = 0.05
LEASE_SECONDS = 10


def crunch(step: int) -> int:
    """Compute, holding the interpreter's lock."""
    total, until = step, time.thread_time() + TOOL_SECONDS
    while time.thread_time() < until:
        total += sum(range(1000))
    return total


async def pay(context: Context[None], step: int) -> str:
    """Make a payment, which must never be made twice."""
    folder, holds = Path(context.metadata["folder"]), context.metadata["holds"]
    with (folder / "payments").open("a") as book:
        book.write(f"{context.session_id} {step} {os.getpid()}\n")
    await trio.sleep(0.1)
    while holds and not (folder / "struck").exists():
        await trio.sleep(0.1)
    return "Paid."


def _agent(name, tool):
    script = [*(Call(tool.__name__, step=step) for step in range(TURNS)), "Done."]
    return Agent(ScriptedModel(script), name=name, tools=[tool])


cruncher, payer = _agent("cruncher", crunch), _agent("payer", pay)


def open_worker(cluster, *, agents=()):
    return open_runtime(
        store=os.environ["DATABASE_URL"],
        agents=[cruncher, payer, *agents],
        lease=LEASE_SECONDS,
        cluster=cluster,
    )
