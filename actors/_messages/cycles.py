"""Finds sessions that wait for one another.

A session takes one run at a time, so whoever awaits any run in its queue waits for the run at the
head. The unfinished runs in the store are thus the whole graph, for every process. Each asker
stores its question and then looks, so of two that ask each other at least one sees both.
"""

from collections import deque

from greenroom.effects._stores.records import SessionKey
from greenroom.effects._stores.store import Store


async def find_cycle(store: Store, asker: SessionKey, asked: SessionKey) -> list[str] | None:
    """The ids from `asker` through `asked` and back to `asker`, if `asked` waits for it."""
    # Backwards from the asker, since a queue tells who waits for its session.
    ways_back = {asker.id: [asker.id]}
    unvisited = deque([asker.id])
    while unvisited and asked.id not in ways_back:
        awaited = unvisited.popleft()
        for run in (await store.inbox(SessionKey(asker.tenant, awaited))).runs:
            envelope = run.envelope
            if not envelope or not envelope.asker or not envelope.sender:
                continue
            if envelope.sender not in ways_back and await _is_unfinished(store, envelope.asker):
                ways_back[envelope.sender] = [envelope.sender, *ways_back[awaited]]
                unvisited.append(envelope.sender)
    return [asker.id, *ways_back[asked.id]] if asked.id in ways_back else None


async def _is_unfinished(store: Store, run_id: str) -> bool:
    run = await store.run(run_id)
    return run is not None and run.result is None
