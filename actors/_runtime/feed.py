"""The feed of a whole store: requests for approval, calls in doubt, and the endings of runs."""

from collections import deque
from typing import Self

from greenroom.actors._errors import RuntimeClosed
from greenroom.actors._runs.events import Notice
from greenroom.actors._runtime.core import Core
from greenroom.actors._runtime.link import Link
from greenroom.actors._watching.translation import event_of_notice
from greenroom.effects._bridge.entries import checkpoint

_NOTICES_PER_READ = 256


class Notices:
    """For `async for`, which never ends by itself. It holds nothing open, so leave at any point."""

    def __init__(self, link: Link, viewer: str | None, after: int) -> None:
        self._link = link
        self._viewer = viewer
        self._after = after
        self._ready: deque[Notice] = deque()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Notice:
        await checkpoint()
        if not self._ready:
            self._ready += await self._link.call(_next_page, self._viewer, self._after)
            self._after = self._ready[-1].id
        return self._ready.popleft()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        return None


async def _next_page(core: Core, viewer: str | None, after: int) -> list[Notice]:
    services = core.services
    while not core.sessions.closed:
        with services.bells.listening(("feed", viewer)) as news:
            if page := await services.store.notices(viewer, after=after, limit=_NOTICES_PER_READ):
                return [event_of_notice(notice, core.options.roster) for notice in page]
            if not core.sessions.closed:
                await news.wait()
    raise RuntimeClosed
