"""How long after an approval, a cancel or a message in one process the owner acts in another."""

import random
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median
from subprocess import PIPE

import trio

from greenroom import Agent, open_runtime, tool
from greenroom.simulation import Call, FunctionModel
from stored.figures import judge

REPEATS = 15
INPUTS = "approve", "cancel", "message"


def tell_the_time():
    print(time.time(), flush=True)


@tool(approval="required")
async def refund() -> None:
    tell_the_time()


async def work(tells: bool) -> None:
    print("working", flush=True)
    try:
        await trio.sleep_forever()
    finally:
        if tells:
            tell_the_time()


def reply(request):
    match request.messages[-1].text:
        case "approve":
            return Call("refund")
        case "cancel" | "message" as text:
            return Call("work", tells=text == "cancel")
        case "Stop that.":
            tell_the_time()
    return "Done."


clerk = Agent(FunctionModel(reply), name="clerk", tools=[refund, work])


async def own(store):
    """The other process. The runs that await approval are soon dormant, and the others work."""
    async with open_runtime(store=store, agents=[clerk], unload_after=0) as runtime:
        await runtime.resume()
        while line := await trio.to_thread.run_sync(sys.stdin.readline):
            session_id, text = line.split()
            await runtime.session(clerk, id=session_id).start(text)


async def delay(office, owner, session_id, kind):
    """From before the call to the tool's start, the tool's end or the model's next call."""
    await owner.stdin.send_all(f"{session_id} {kind}\n".encode())
    if kind == "approve":
        request = await office.approvals.next()
    else:
        assert await read_line(owner) == b"working\n"
        run = (await office.session(clerk, id=session_id).resume())[0]
    await trio.sleep(random.uniform(0.1, 0.3))  # Out of step with the owner's polling.
    began = time.time()
    if kind == "approve":
        await office.approvals.approve(request.id)
    elif kind == "cancel":
        await run.cancel()
    else:
        await office.session(clerk, id=session_id).start("Stop that.", if_busy="interrupt")
    return float(await read_line(owner)) - began


async def read_line(process):
    line = b""
    while not line.endswith(b"\n"):
        byte = await process.stdout.receive_some(1)
        assert byte, "the owner has died"
        line += byte
    return line


async def measure(folder):
    store, verdicts = f"sqlite:///{folder}/shared.db", []
    command = [sys.executable, "-m", __name__, store]
    run_owner = partial(
        trio.run_process, command, stdin=PIPE, stdout=PIPE, cwd=Path(__file__).parents[1]
    )
    async with open_runtime(store=store) as office, trio.open_nursery() as nursery:
        owner = await nursery.start(run_owner)
        for kind in INPUTS:
            with trio.fail_after(60):
                delays = [await delay(office, owner, f"{kind}-{n}", kind) for n in range(REPEATS)]
            print(f"From another process, {kind}: median {median(delays):.2f} s of {REPEATS}")
            verdicts.append(judge("longest, in seconds", max(delays), at_most=1))
        await owner.stdin.aclose()
    return all(verdicts)


if __name__ == "__main__":
    trio.run(own, sys.argv[1])
