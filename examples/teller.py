"""Find the one moment at which a cancel makes a bank lose money, then fix the tool.

    python examples/teller.py              # tells the story
    python examples/teller.py teller.html  # also draws it

The model is scripted, so this needs no key and no network.
"""

import sys

import trio

from greenroom import Agent, Runtime
from greenroom.simulation import Call, ScriptedModel, cancel_everywhere, crash_everywhere


class Bank:
    def __init__(self) -> None:
        self.balances = {"A": 100, "B": 0}

    @property
    def total(self) -> int:
        return sum(self.balances.values())

    async def credit(self, account: str, amount: int) -> None:
        """The receiving branch takes a second to answer."""
        await trio.sleep(1)
        self.balances[account] += amount

    async def transfer(self, source: str, target: str, amount: int) -> str:
        """Move money between accounts."""
        self.balances[source] -= amount
        await self.credit(target, amount)
        return "Moved."


class CarefulBank(Bank):
    async def transfer(self, source: str, target: str, amount: int) -> str:
        """Move money between accounts."""
        self.balances[source] -= amount
        try:
            await self.credit(target, amount)
        except BaseException:  # A cancel is not an Exception.
            self.balances[source] += amount
            raise
        return "Moved."


def teller(bank: Bank) -> Agent:
    script = [Call("transfer", source="A", target="B", amount=10), "I moved 10 from A to B."]
    return Agent(ScriptedModel(script, latency=0.5), name="teller", tools=[bank.transfer])


async def scenario(runtime: Runtime) -> None:
    bank = Bank()
    await runtime.session(teller(bank)).run("Move 10 from A to B")
    assert bank.total == 100, f"the bank holds {bank.total}"


async def fixed_scenario(runtime: Runtime) -> None:
    bank = CarefulBank()
    await runtime.session(teller(bank)).run("Move 10 from A to B")
    assert bank.total == 100, f"the bank holds {bank.total}"


if __name__ == "__main__":
    report = cancel_everywhere(scenario, check=False)
    failure = report.failures[0]
    print(f"Cancelling the teller: {report}\n\n{failure}\n")
    if len(sys.argv) > 1:
        failure.write_html(sys.argv[1])

    print(f"With a rollback: {cancel_everywhere(fixed_scenario)}")

    # A process that dies runs no `except` block, so a rollback cannot help it.
    print(f"Crashing it instead: {crash_everywhere(fixed_scenario, check=False)}")
    print("To survive a crash, the debit and the credit need one database transaction.")
