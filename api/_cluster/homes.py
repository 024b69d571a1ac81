"""Which worker a session belongs on. The workers are those with a heartbeat in the store."""

import hashlib
import os
from collections.abc import Iterable

import trio

from greenroom.effects._stores.records import SessionKey, Tree

_HEAD_START_SECONDS = 1.0
_LONGEST_WAIT_SECONDS = 5.0
_MEMORY_SECONDS = 30.0


def new_owner_id(cluster: str, worker: str) -> str:
    """What the store will know one life of a worker by."""
    return f"{cluster}/{worker}/{os.urandom(12).hex()}"


def worker_name(owner_id: str) -> str:
    """What Ray knows that worker by."""
    return owner_id.split("/")[1]


def workers_among(owner_ids: Iterable[str], cluster: str) -> list[str]:
    """Those that are workers of this cluster."""
    return sorted(owner_id for owner_id in owner_ids if owner_id.startswith(f"{cluster}/"))


def ranked(workers: Iterable[str], session: SessionKey) -> list[str]:
    """The workers, from the session's home on.

    This is rendezvous hashing, so one that comes or goes changes no session's home but its own.
    """

    def weight(worker: str) -> bytes:
        return hashlib.blake2b(f"{worker_name(worker)}\n{session}".encode(), digest_size=8).digest()

    return sorted(workers, key=weight)


class HeadStarts:
    """Leaves a free tree to each worker that ranks higher for a second.

    So a home that is paused, draining, behind or without the agent holds nobody up for long, and
    workers need not agree on who is alive. If two do try, the lease decides.
    """

    def __init__(self) -> None:
        self._first_seen: dict[tuple[SessionKey, int, int], float] = {}

    def are_over(self, tree: Tree, rank: int) -> bool:
        """Whether it is the turn of the worker that has `rank` others ahead of it."""
        if rank == 0 or tree.due_ms is None:
            return rank == 0
        now = trio.current_time()
        self._forget(before=now - _MEMORY_SECONDS)
        spell = (tree.root, tree.epoch, tree.due_ms)  # Further inputs do not start it again.
        waited = now - self._first_seen.setdefault(spell, now)
        return waited >= min(rank * _HEAD_START_SECONDS, _LONGEST_WAIT_SECONDS)

    def _forget(self, *, before: float) -> None:
        if next(iter(self._first_seen.values()), before) < before:
            recent = before + _MEMORY_SECONDS / 2
            self._first_seen = {key: at for key, at in self._first_seen.items() if at >= recent}
