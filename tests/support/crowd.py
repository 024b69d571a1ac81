"""A scenario in which random callers drive random agent trees in every way that the API allows.

greenroom simulate tests/support/crowd.py:scenario --seeds 50000
"""

from contextlib import suppress
from random import Random

import trio

from greenroom import ApprovalClosed, SessionBusy
from greenroom.events import Replied, RunEnded, TextDelta, TextReset
from greenroom.simulation import random_agent


async def scenario(runtime):
    random = Random(runtime.random.random())
    views = [runtime, runtime.for_tenant("acme"), runtime.for_tenant("globex")]
    async with trio.open_nursery() as staff:
        for view in views[: random.randint(1, 3)]:
            approver = random.choice(
                [answer_each, answer_in_rounds] if view is runtime else [answer_each]
            )
            staff.start_soon(approver, view, Random(random.random()))
        async with trio.open_nursery() as callers:
            for number in range(random.randint(1, 2)):
                agent = random_agent(random, depth=random.randint(0, 2))
                session = random.choice(views).session(agent, id=f"ticket-{number}")
                for _ in range(random.randint(1, 2)):
                    callers.start_soon(call, session, Random(random.random()))
        staff.cancel_scope.cancel()


async def call(session, random):
    await trio.sleep(random.choice([0, 0, 1, 3]))
    options = {
        "key": random.choice([None, None, "retry"]),
        "timeout": random.choice([None, None, None, 0, 2, 7]),
        "if_busy": random.choice(["queue", "queue", "reject", "interrupt"]),
        "dry_run": random.random() < 0.05,
    }
    way = random.choice([wait, wait, watch, leave_early, give_up, cancel_one])
    with suppress(SessionBusy):
        await way(session, random, options)


async def wait(session, random, options):
    await session.run("Go.", **options)


async def watch(session, random, options):
    run = await session.start("Go.", **options)
    pause, shown, seen = random.choice([0, 0.7]), "", []
    async for event in run.events():
        seen.append(event)
        if isinstance(event, TextDelta):
            shown += event.text
        elif isinstance(event, TextReset):
            shown = ""
        elif isinstance(event, Replied):
            # With a key, the run may be another caller's, whose first replies are long over.
            assert shown == event.reply or (options["key"] and not shown)
            shown = ""
        await trio.sleep(pause)
    assert [event.id for event in seen] == sorted(event.id for event in seen)
    assert isinstance(seen[-1], RunEnded) and seen[-1].outcome == await run.wait()


async def leave_early(session, random, options):
    async with session.stream("Go.", **options) as events:
        async for _ in events:
            if random.random() < 0.3:
                break


async def give_up(session, random, options):
    with trio.move_on_after(random.choice([0, 0.5, 2, 5])):
        await session.run("Go.", **options)


async def cancel_one(session, random, options):
    run = await session.start("Go.", **options)
    await trio.sleep(random.choice([0, 0.5, 2]))
    await random.choice([run, *run.children, *run.children]).cancel()
    await run.wait()


async def answer_each(view, random):
    while True:
        await answer(view, await view.approvals.next(), random)


async def answer_in_rounds(view, random):
    """Polls the store, and so can answer a request of a tree that is still being resumed."""
    pause = 0.25
    while True:
        requests = await view.approvals.pending()
        for request in requests:
            await answer(view, request, random)
        pause = 0.25 if requests else pause * 2
        await trio.sleep(pause)
        if pause > 1e7:
            await answer_each(view, random)


async def answer(view, request, random):
    await trio.sleep(random.choice([0, 0, 1, 20]))
    with suppress(ApprovalClosed):
        if random.random() < 0.2:
            await view.approvals.deny(request.id, reason="No.")
        else:
            edit = random.choice([None, None, {"n": 1}, {"n": "invalid"}])
            if request.effect and edit:
                edit = random.choice([edit, request.arguments | {"payload": {"n": 1}}])
            terms = {
                "level": request.level + random.randint(0, 1),
                "standing": random.random() < 0.3,
            }
            await view.approvals.approve(request.id, arguments=edit, **terms)
