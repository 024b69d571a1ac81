"""The teller, with tools written for asyncio. Nothing marks them: the simulator sees it.

    python examples/asyncio_teller.py

The model is scripted, so this needs no key and no network.
"""

import asyncio

from greenroom import Agent, Runtime
from greenroom.simulation import Call, ScriptedModel, cancel_everywhere


class Bank:
    def __init__(self) -> None:
        self.balances = {"A": 100, "B": 0}
        self.lock = asyncio.Lock()

    async def credit(self, account: str, amount: int) -> None:
        """A branch takes a second to answer."""
        async with asyncio.timeout(5):
            await asyncio.sleep(1)
        self.balances[account] += amount

    async def transfer(self, source: str, target: str, amount: int) -> str:
        """Move money between accounts."""
        async with self.lock:
            self.balances[source] -= amount
            await self.credit(target, amount)
        return "Moved."


class CarefulBank(Bank):
    async def transfer(self, source: str, target: str, amount: int) -> str:
        """Move money between accounts."""
        async with self.lock:
            self.balances[source] -= amount
            try:
                await self.credit(target, amount)
            except (asyncio.CancelledError, TimeoutError):
                # asyncio cancels once, so this may await. On trio it would need a shield.
                await self.credit(source, amount)
                raise
        return "Moved."


async def move_money(runtime: Runtime, bank: Bank) -> None:
    script = [Call("transfer", source="A", target="B", amount=10), "I moved 10 from A to B."]
    teller = Agent(ScriptedModel(script, latency=0.5), name="teller", tools=[bank.transfer])
    await runtime.session(teller).run("Move 10 from A to B")
    total = sum(bank.balances.values())
    assert total == 100, f"the bank holds {total}"


async def scenario(runtime: Runtime) -> None:
    await move_money(runtime, Bank())


async def fixed_scenario(runtime: Runtime) -> None:
    await move_money(runtime, CarefulBank())


if __name__ == "__main__":
    report = cancel_everywhere(scenario, check=False)
    print(f"Cancelling the teller: {report}\n\n{report.failures[0]}\n")
    print(f"With an awaited rollback: {cancel_everywhere(fixed_scenario)}")
