"""Lets the reads that gather during one transaction share the next, as writes share a commit."""

from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

import trio
from attrs import Factory, define

from greenroom.effects._stores.errors import StoreError, StoreUnavailable
from greenroom.effects._stores.sql.database import Connection, Database, unstorable

P = ParamSpec("P")
T = TypeVar("T")

_READS_PER_TRANSACTION = 128


@define
class _Group:
    """`results` has a value or a `StoreError` for each read, unless its leader was cancelled.

    It is `spoilt` if one of its reads failed the whole transaction.
    """

    reads: list[Callable[[Database], Any]] = Factory(list)
    results: list[Any] | None = None
    spoilt: bool = False
    over: trio.Event = Factory(trio.Event)


class SharedReads:
    """A hop to a thread costs more than most reads. The first of a group makes it for all."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._turn = trio.StrictFIFOLock()
        self._gathering: _Group | None = None

    async def run(
        self, work: Callable[Concatenate[Database, P], T], *args: P.args, **kw: P.kwargs
    ) -> T:
        """Call `work` in a transaction that begins after this call. Raises `StoreError`."""
        while True:
            group = self._gathering
            if group is None or len(group.reads) == _READS_PER_TRANSACTION:
                group = self._gathering = _Group()
            position = len(group.reads)
            group.reads.append(lambda db: work(db, *args, **kw))
            await (group.over.wait() if position else self._lead(group))
            if group.spoilt:  # Each tries alone, so that only the one to blame fails.
                return await self._connection.run(work, *args, **kw)
            if group.results is not None:
                result: T = group.results[position]
                if isinstance(result, StoreError):
                    raise result
                return result

    async def aclose(self) -> None:
        """Close the connection."""
        await self._connection.aclose()

    async def _lead(self, group: _Group) -> None:
        try:
            async with self._turn:
                self._close(group)
                group.results = await self._connection.run(_read_all, group.reads)
        except StoreUnavailable as error:
            group.results = [error] * len(group.reads)
        except Exception:
            group.spoilt = True
        finally:
            self._close(group)
            group.over.set()

    def _close(self, group: _Group) -> None:
        if self._gathering is group:
            self._gathering = None


def _read_all(db: Database, reads: list[Callable[[Database], Any]]) -> list[Any]:
    results = []
    for read in reads:
        try:
            results.append(read(db))
        except StoreError as damage:
            results.append(damage)
        except (UnicodeEncodeError, OverflowError) as error:
            results.append(unstorable(error))
    return results
