"""The feed of a whole store: requests for approval, calls in doubt, and the endings of runs."""

from typing import Self

from greenroom.actors._errors import RuntimeClosed
from greenroom.actors._runs.events import FeedEvent
from greenroom.actors._runtime.core import Core
from greenroom.actors._runtime.link import Link
from greenroom.actors._runtime.pages import Pages
from greenroom.actors._watching.translation import event_of_notice

_NOTICES_PER_READ = 256


class FeedEvents(Pages[FeedEvent]):
    """What `Runtime.events` gives, for `async for`. It never ends, so leave it at any point."""

    def __init__(self, link: Link, viewer: str | None, after: int) -> None:
        super().__init__(link, self._wait_for_page)
        self._viewer = viewer
        self._after = after

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        return None

    async def _wait_for_page(self, core: Core) -> list[FeedEvent]:
        store, viewer = core.services.store, self._viewer
        while not core.sessions.closed:
            with core.services.bells.listening(("feed", viewer)) as news:
                if page := await store.notices(viewer, after=self._after, limit=_NOTICES_PER_READ):
                    events = [event_of_notice(notice, core.options.roster) for notice in page]
                    self._after = events[-1].id
                    return events
                if not core.sessions.closed:
                    await news.wait()
        raise RuntimeClosed
