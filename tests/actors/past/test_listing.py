from datetime import UTC, datetime

import trio

from greenroom import open_runtime
from support.agents import Gate, Till, scripted


async def listed(runtime):
    return [(each.tenant, each.id, each.agent, each.state) async for each in runtime.sessions()]


async def test_each_state(durable):
    gate, till = Gate(), Till()
    async with open_runtime(store=durable, grace=0) as runtime:
        await runtime.session(scripted("hi"), id="done").run("Hello")
        await runtime.session(till.agent(), id="asks").start("Refund")
        await runtime.approvals.next()
        await runtime.for_tenant("acme").session(gate.agent(), id="busy").start("Wait")
        await gate.entered()
        assert await listed(runtime.for_tenant("acme")) == [("acme", "busy", "waiter", "running")]
    async with open_runtime(store=durable) as runtime:
        assert await listed(runtime) == [
            (None, "done", "agent", "finished"),
            (None, "asks", "clerk", "waiting"),
            ("acme", "busy", "waiter", "stopped"),
        ]


async def test_more_than_a_page_with_size_and_time(autojump_clock, runtime):
    view, agent = runtime.for_tenant("acme"), scripted("hi")
    for number in range(300):
        await trio.sleep(1)
        await view.session(agent, id=f"s{number}").run("Hello")
    found = [each async for each in view.sessions()]
    assert [each.id for each in found] == [f"s{number}" for number in range(300)]
    assert found[-1].message_count == 2
    assert abs(found[-1].updated_at - datetime.fromtimestamp(runtime.now(), UTC)).seconds == 0
    assert (await anext(view.sessions())).id == "s0"  # Leaving early warns of nothing.
