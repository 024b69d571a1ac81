"""A wait on asyncio that a cancel cannot cut short."""

import asyncio
import sys
from contextlib import AbstractContextManager, nullcontext


async def outlast(event: asyncio.Event) -> None:
    """Wait for `event`, and only then raise the latest cancel that came meanwhile."""
    if event.is_set():
        return
    interruption = None
    with _out_of_reach_of_anyio():
        while not event.is_set():
            try:
                await event.wait()
            except asyncio.CancelledError as cancelled:
                interruption = cancelled
    if interruption is not None:
        raise interruption


def _out_of_reach_of_anyio() -> AbstractContextManager[object]:
    """Its scopes, which starlette uses, cancel again at every turn of the loop. That would spin."""
    anyio = sys.modules.get("anyio")
    return nullcontext() if anyio is None else anyio.CancelScope(shield=True)
