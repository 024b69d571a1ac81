"""Assertions that say what they found, with or without pytest and `-O`."""

from collections.abc import Iterable

from greenroom.effects._expecting import expect as expect
from greenroom.effects._stores.store import Store
from greenroom.effects._stores.writes import Write


def expect_rising(numbers: Iterable[int]) -> None:
    """Each is above the one before."""
    listed = list(numbers)
    expect(listed, sorted(set(listed)))


async def verdicts(store: Store, *batch: Write) -> list[type[Exception] | None]:
    """The kind of each write's refusal."""
    return [None if each is None else type(each) for each in await store.write(batch)]


async def land(store: Store, *batch: Write) -> None:
    """Every write lands."""
    expect(await store.write(batch), [None] * len(batch))


async def refuse(store: Store, refusal: type[Exception], *batch: Write) -> None:
    """Every write is refused in this way."""
    expect(await verdicts(store, *batch), [refusal] * len(batch))
