"""Long-term memory: a store must pass the checks of a bank."""

from collections.abc import Awaitable, Callable
from functools import partial

from greenroom.effects._memory import contract
from greenroom.effects._stores.bank import BankInStore
from greenroom.effects._stores.store import Store
from greenroom.effects._stores.writes import Write


class _Repeating(BankInStore):
    """Sends each write twice, as a journal does that lost the answer."""

    async def _write(self, write: Write) -> None:
        await self._store.write([write])
        [refusal] = await self._store.write([write])
        if refusal is not None:
            raise refusal


async def _as_a_bank(check: contract.Check, store: Store) -> None:
    await check(_Repeating(store))


CHECKS: dict[str, Callable[[Store], Awaitable[None]]] = {
    name: partial(_as_a_bank, check) for name, check in contract.CHECKS.items()
}
