"""Idempotency keys in agents' calls, in memory and in a store."""

import pytest
import trio

from greenroom import Limits, ToolError, open_runtime, tool
from greenroom.effects import Idempotency, invoke
from greenroom.simulation import Call
from support.agents import results, scripted


class Bank:
    def __init__(self, *, failure=None, **terms):
        self.paid, self.entered, self.failure = [], trio.Event(), failure

        @tool(**{"idempotency": lambda order: order} | terms)
        async def pay(order: int, cents: int = 100) -> dict[str, int]:
            self.paid.append(order)
            self.entered.set()
            if self.failure == "hang":
                await trio.sleep_forever()
            if self.failure:
                raise self.failure
            return {"receipt": len(self.paid)}

        self.pay = pay

    def agent(self, *script, **options):
        return scripted(*script or [Call("pay", order=7)], "done", tools=[self.pay], **options)

    async def ask(self, runtime, *script, **options):
        session = runtime.session(self.agent(*script, **options))
        await session.run("Pay.")
        return [message.code or message.text for message in await results(session)]


async def test_a_duplicate_replays_in_any_session_and_costs_nothing(store):
    bank = Bank(cost={"credits": 1})
    async with open_runtime(store=store) as runtime:
        assert await bank.ask(runtime) == ['{"receipt":1}']
        spelt_out = Call("pay", cents=100, order=7)
        session = runtime.session(bank.agent(spelt_out, limits=Limits(spend={})))
        outcome = await session.run("Pay.")
        [replay] = await results(session)
        assert (replay.text, replay.result) == ('{"receipt":1}', "ok")
        assert (outcome.usage.tool_calls, outcome.usage.spend) == (0, {})
        assert await bank.ask(runtime, Call("pay", order=7, cents=1)) == ["idempotency_conflict"]
        assert await bank.ask(runtime.for_tenant("acme")) == ['{"receipt":2}']


async def test_of_many_at_once_one_acts(store):
    bank = Bank()
    async with open_runtime(store=store) as runtime:
        codes = await bank.ask(runtime, [Call("pay", order=7)] * 20)
    assert bank.paid == [7]
    assert set(codes) - {"idempotency_in_flight", "idempotency_duplicate"} == {'{"receipt":1}'}


async def test_keys_outlive_the_runtime_and_are_shared_with_direct_calls(sqlite):
    bank = Bank(idempotency=Idempotency(lambda order: order, scope="durable"))
    async with open_runtime() as runtime:
        assert await bank.ask(runtime) == ["idempotency_durability"]
    async with open_runtime(store=sqlite) as runtime:
        await bank.ask(runtime)
    async with open_runtime(store=sqlite) as runtime:
        grants = {"capabilities": [bank.pay.capability], "idempotency": runtime.idempotency}
        replayed = await invoke(bank.pay, {"order": 7}, **grants)
        assert (replayed.replayed, replayed.output) == (True, {"receipt": 1})
        await invoke(bank.pay, {"order": 8}, **grants)
        assert await bank.ask(runtime, Call("pay", order=8)) == ["idempotency_duplicate"]
    assert bank.paid == [7, 8]


@pytest.mark.parametrize("failure", [OSError(), ToolError("It broke.")])
@pytest.mark.parametrize("happened", [True, False])
async def test_a_failure_leaves_the_key_in_doubt_until_a_person_settles_it(
    store, failure, happened
):
    bank = Bank(failure=failure)
    async with open_runtime(store=store) as runtime:
        acme = runtime.for_tenant("acme")
        await bank.ask(acme)
        bank.failure = None
        assert await bank.ask(acme) == ["idempotency_in_doubt"]
        [claim] = await acme.idempotency.unsettled()
        assert (claim.key.tool, claim.key.value, claim.state) == ("pay", "7", "in_doubt")

        globex = runtime.for_tenant("globex").idempotency
        assert await globex.unsettled() == []
        with pytest.raises(ValueError, match="unsettled"):
            await globex.release(claim)

        keys = acme.idempotency
        await (keys.settle(claim, "Paid by hand.") if happened else keys.release(claim))
        with pytest.raises(ValueError, match="settled already"):
            await keys.release(claim)
        session = acme.session(bank.agent())
        await session.run("Pay.")
        [result] = await results(session)
    assert result.text == ("Paid by hand." if happened else '{"receipt":2}')


async def test_a_tool_can_say_that_nothing_happened(store):
    bank = Bank(failure=ToolError("The bank is shut.", nothing_happened=True))
    async with open_runtime(store=store) as runtime:
        await bank.ask(runtime)
        bank.failure = None
        assert await bank.ask(runtime) == ['{"receipt":2}']


async def test_a_cancel_leaves_the_key_in_doubt(store):
    bank = Bank(failure="hang")
    async with open_runtime(store=store) as runtime:
        run = await runtime.session(bank.agent()).start("Pay.")
        await bank.entered.wait()
        assert await bank.ask(runtime) == ["idempotency_in_flight"]
        await run.cancel()
        assert await bank.ask(runtime) == ["idempotency_in_doubt"]


async def test_a_restart_leaves_the_key_in_doubt(sqlite):
    bank = Bank(failure="hang")
    agent = bank.agent()
    async with open_runtime(store=sqlite, grace=0) as runtime:
        await runtime.session(agent).start("Pay.")
        await bank.entered.wait()
    async with open_runtime(store=sqlite, agents=[agent]) as runtime:
        [run] = await runtime.resume()
        await run.wait()
        assert await bank.ask(runtime) == ["idempotency_in_doubt"]
    assert bank.paid == [7]


async def test_a_key_is_free_after_its_lifetime(runtime, autojump_clock):
    async def key(order):
        return order

    bank = Bank(idempotency=Idempotency(key, lifetime=60))
    for seconds in (0, 59, 1):
        await trio.sleep(seconds)
        await bank.ask(runtime)
    assert bank.paid == [7, 7]
