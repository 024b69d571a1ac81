"""The actor that renews a runtime's leases, and stops its work when it cannot."""

import time
from contextlib import suppress

import trio

from greenroom.actors._owners import Owners
from greenroom.actors._ownership.adoption import Adoption
from greenroom.actors._sessions.registry import Sessions
from greenroom.effects._stores.errors import StoreError

_LOOKS_PER_BEAT = 4


@trio.lowlevel.enable_ki_protection
async def keep_leases(owners: Owners, sessions: Sessions, adoption: Adoption) -> None:
    """Beat while there is a lease to keep or to seek, or a dormant run that it would wake.

    Leases run out in real time, whatever clock trio has been given.
    """
    interval = owners.beat_seconds
    renewed_at = time.monotonic()
    while True:
        await trio.sleep(interval)
        sent_at = time.monotonic()
        if not (sessions.has_trees or adoption.viewers or sessions.casting.remembers_any):
            renewed_at = sent_at  # Taking a tree is a heartbeat too.
            continue
        # A process that was only paused gets time to learn that nobody has taken its place.
        give_up_at = max(renewed_at + owners.lease_seconds, sent_at + interval)
        beat = owners.beat()
        while not beat.done:
            with trio.move_on_after(interval / _LOOKS_PER_BEAT), suppress(StoreError):
                await beat.wait()
            if not beat.landed and time.monotonic() >= give_up_at:
                for actor in sessions:
                    actor.lose_lease()
        if beat.landed:
            renewed_at = sent_at
        elif time.monotonic() >= renewed_at + owners.lease_seconds:
            for actor in sessions:
                actor.lose_lease()
