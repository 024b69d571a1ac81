"""What the callers of the soak do. Each errand gives the outcome of its run."""

import random
from contextlib import suppress

import trio

from greenroom import ApprovalClosed, Outcome, Runtime, Session
from greenroom.events import ApprovalRequested, TextDelta

# A restart orphans the run of a caller that would have cancelled it.
_ORPHAN_SECONDS = 20


async def count(runtime: Runtime, session: Session) -> Outcome:
    return await session.run("add in_thread add", key=f"key-{random.random()}")


async def converse(runtime: Runtime, session: Session) -> Outcome:
    await session.start("add")
    outcome = await session.run("add")
    await session.history()
    return outcome


async def use_bad_tools(runtime: Runtime, session: Session) -> Outcome:
    return await session.run("fail time_out outstay_thread no_such_tool")


async def delegate(runtime: Runtime, session: Session) -> Outcome:
    return await session.run("clerk=add,fail clerk=in_thread")


async def answer_approval(runtime: Runtime, session: Session) -> Outcome:
    """After more than a second, the tree has left memory."""
    run = await session.start(random.choice(["refund", "clerk=refund"]))
    async with run.events() as events:
        async for event in events:
            if isinstance(event, ApprovalRequested):
                await trio.sleep(random.choice([0, 1.3]))
                answer = random.choice([runtime.approvals.approve, runtime.approvals.deny])
                with suppress(ApprovalClosed):
                    await answer(event.request_id)
    return await run.wait()


async def ignore_approval(runtime: Runtime, session: Session) -> Outcome:
    return await session.run("refund")


async def walk_away(runtime: Runtime, session: Session) -> None:
    """Nobody ever waits for this run."""
    await session.start(random.choice(["add", "refund"]))


async def cancel(runtime: Runtime, session: Session) -> Outcome:
    script = random.choice(["add hang", "clerk=add,hang", "refund hang"])
    run = await session.start(script, timeout=_ORPHAN_SECONDS)
    await trio.sleep(random.expovariate(2))
    await run.cancel()
    return await run.wait()


async def cancel_by_scope(runtime: Runtime, session: Session) -> Outcome:
    with trio.move_on_after(random.expovariate(5)):
        await session.run("clerk=add,hang", timeout=_ORPHAN_SECONDS)
    return await session.run("add")


async def time_out(runtime: Runtime, session: Session) -> Outcome:
    return await session.run("add clerk=hang", timeout=random.uniform(0.01, 0.5))


async def leave_stream(runtime: Runtime, session: Session) -> Outcome:
    async with session.stream("add hang", timeout=_ORPHAN_SECONDS) as events:
        async for event in events:
            if isinstance(event, TextDelta):
                break
    return await events.run.wait()


ERRANDS = {
    count: "completed",
    converse: "completed",
    use_bad_tools: "completed",
    delegate: "completed",
    answer_approval: "completed",
    ignore_approval: "completed",
    walk_away: None,
    cancel: "user_abort",
    cancel_by_scope: "completed",
    time_out: "user_abort",
    leave_stream: "user_abort",
}
"""How each must end, unless the provider's faults outlast the retries."""
