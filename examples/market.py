"""A market of 200 agents, whose result depends on who is quickest and still replays exactly.

    python examples/market.py

The traders' model is scripted with a simple rule, so this needs no key and no network. With a real
model, pass `recording=` to `simulate`: the replies are paid for once and then replayed.
"""

from typing import Literal

import trio

from greenroom import Agent, Context, Runtime, ToolError
from greenroom.simulation import Call, FunctionModel, simulate

TRADERS, ROUNDS, TRADES_PER_ROUND = 200, 2, 120


class Exchange:
    """Each trade moves the price, and the slowest traders of a round find it closed."""

    def __init__(self) -> None:
        self.price = 1000
        self.trades_left = 0
        self.shares: dict[str, int] = {}


async def trade(context: Context[Exchange], side: Literal["buy", "sell"]) -> str:
    """Buy or sell one share at the going price."""
    exchange, change = context.deps, 1 if side == "buy" else -1
    if not exchange.trades_left:
        raise ToolError("Too late: this round is closed.")
    exchange.trades_left -= 1
    exchange.shares[context.session_id] = exchange.shares.get(context.session_id, 0) + change
    exchange.price += change
    return f"Done at {exchange.price}."


async def market(runtime: Runtime) -> tuple[list[int], dict[str, int]]:
    exchange = Exchange()
    beliefs = {f"trader-{n}": 950 + n for n in range(TRADERS)}

    async def think(request):
        await trio.sleep(runtime.random.uniform(0.5, 3))
        if (newest := request.messages[-1]).role == "tool":
            return newest.text
        is_cheap = int(newest.text.split()[-1]) < beliefs[request.session_id]
        return Call("trade", side="buy" if is_cheap else "sell")

    trader = Agent(FunctionModel(think), name="trader", tools=[trade])
    for id in beliefs:
        await runtime.session(trader, id=id).subscribe("prices")
    closing_prices = []
    for _ in range(ROUNDS):
        exchange.trades_left = TRADES_PER_ROUND
        for run in await runtime.publish("prices", f"The price is {exchange.price}", deps=exchange):
            await run.wait()
        closing_prices.append(exchange.price)
    return closing_prices, exchange.shares


if __name__ == "__main__":
    first, replay, other = (simulate(market, seed=seed) for seed in (1, 1, 2))
    for name, trace in ("Seed 1", first), ("Seed 1 again", replay), ("Seed 2", other):
        prices, shares = trace.result
        print(f"{name}: closing prices {prices}, {len(shares)} traded, digest {trace.digest[:12]}")
    assert (replay.result, replay.digest) == (first.result, first.digest)
    print("The replay gave the same result.")
