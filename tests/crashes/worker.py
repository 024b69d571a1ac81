"""The process that gets killed: `worker.py STORE FILE LEASE CURSOR LINGER`.

It takes commands on its input and reports on its output, each a line of JSON. Its tools append to
FILE. It leaves its runtime in good order when its input ends.
"""

import json
import logging
import os
import sys
from contextlib import suppress

import trio

from greenroom import Agent, ApprovalClosed, Context, RuntimeClosed, StoreError, open_runtime, tool
from greenroom.simulation import Call, FunctionModel


def report(kind, **facts):
    """One write, which a kill cannot tear and no buffer holds back."""
    os.write(1, json.dumps({"kind": kind, **facts}).encode() + b"\n")


class Reporter(logging.Handler):
    def emit(self, record):
        report("logged", text=self.format(record)[-3000:], is_crash=bool(record.exc_info))


def model(plan):
    """A scripted model. `plan(order)` gives its replies to each message."""

    async def reply(request):
        report("thinking")
        turn = 0
        for message in reversed(request.messages):
            if message.role == "user":
                return [*plan(message.text), f"{message.text} done"][turn]
            turn += message.role == "assistant"
        raise AssertionError("There is no message to answer.")

    return FunctionModel(reply)


def desk(file, linger):
    """A desk with two children. Both it and its packer charge, and the key makes that once."""

    def append(name, order, context):
        effect = {"tool": name, "order": order, "id": context.effect_id}
        with open(file, "a") as effects:
            effects.write(json.dumps(effect | {"session": context.session_id}) + "\n")
        report("effect")

    async def act(name, order, context):
        append(name, order, context)
        await trio.sleep(linger)

    @tool(repeatable=True)
    async def reserve(order: str, context: Context) -> None:
        await act("reserve", order, context)

    def ship(order: str, context: Context) -> None:
        append("ship", order, context)

    @tool(idempotency=lambda order: order)
    async def charge(order: str, context: Context) -> None:
        await act("charge", order, context)

    @tool(approval="required")
    async def refund(order: str, context: Context) -> None:
        await act("refund", order, context)

    def pack(order):
        return [Call("reserve", order=order), Call("ship", order=order)], Call(
            "charge", order=order
        )

    def delegate(order):
        return [Call("packer", task=order), Call("clerk", task=order)], Call("charge", order=order)

    packer = Agent(model(pack), name="packer", tools=[reserve, ship, charge])
    clerk = Agent(model(lambda order: [Call("refund", order=order)]), name="clerk", tools=[refund])
    return Agent(model(delegate), name="desk", tools=[packer.as_tool(), clerk.as_tool(), charge])


async def obey(runtime, agent, command):
    """Carry out a command, and acknowledge it. Whoever starts a run waits for it too."""
    verb, order, run = command["verb"], command["order"], None
    try:
        if verb == "send":
            run = await runtime.session(agent, id=command["target"]).start(order, key=order)
        elif verb == "cancel":
            await (await runtime.get_run(command["target"])).cancel()
        else:
            await getattr(runtime.approvals, verb)(command["target"], by=order)
    except ApprovalClosed:
        report("closed", verb=verb, order=order)
    except StoreError as error:
        report("refused", verb=verb, order=order, text=str(error))
    else:
        report("acknowledged", verb=verb, order=order, run=run and run.id)
    if run is not None:
        await run.wait()
        report("answered", order=order)


async def relay_the_feed(runtime, cursor):
    async for event in runtime.events(after=cursor):
        if event.kind == "approval_requested":
            order = event.arguments["order"]
            report("asked", cursor=event.id, order=order, request=event.request_id)
        elif event.kind == "run_ended":
            report("ended", cursor=event.id, run=event.run_id)


async def until_closed(function, *arguments):
    with suppress(RuntimeClosed):
        await function(*arguments)


async def json_lines(stream):
    unread = b""
    async for data in stream:
        *lines, unread = (unread + data).split(b"\n")
        for line in lines:
            yield json.loads(line)


async def main(store, file, lease, cursor, linger):
    agent = desk(file, float(linger))
    report("opening")
    # Around the runtime, since to cancel a caller of `start` would be to cancel its run.
    async with (
        trio.open_nursery() as callers,
        open_runtime(store=store, agents=[agent], lease=float(lease)) as runtime,
        trio.lowlevel.FdStream(os.dup(0)) as commands,
    ):
        report("opened")
        await runtime.resume()
        report("resumed")
        callers.start_soon(until_closed, relay_the_feed, runtime, int(cursor))
        async for command in json_lines(commands):
            callers.start_soon(until_closed, obey, runtime, agent, command)


if __name__ == "__main__":
    logging.getLogger("greenroom").addHandler(Reporter(logging.WARNING))
    trio.run(main, *sys.argv[1:])
