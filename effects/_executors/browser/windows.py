"""The pages of one context, of which the newest is in front. This runs in the asyncio thread."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from greenroom.effects._executors.errors import failure

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext, CDPSession, Page

MAX_PAGES = 4
NO_PAGE = "no page is open. Open one first."

_POPUP_SECONDS = 5


class Windows:
    """Keeps at most `MAX_PAGES` pages, by closing the oldest."""

    def __init__(self, context: "BrowserContext", devtools: "CDPSession") -> None:
        self._context = context
        self._devtools = devtools
        self._context_id = ""
        context.on("page", lambda _: self._make_room())

    @property
    def front(self) -> "Page":
        """The page that actions apply to. Raises `ToolError`."""
        if not self._context.pages:
            raise failure(NO_PAGE)
        return self._context.pages[-1]

    async def start_afresh(self) -> "Page":
        """A blank page in place of all others, which may have hung or crashed. Cookies stay."""
        for old in self._context.pages:
            await old.close()
        page = await self._context.new_page()
        if not self._context_id:
            session = await self._context.new_cdp_session(page)
            about = await session.send("Target.getTargetInfo")
            self._context_id = about["targetInfo"]["browserContextId"]
            await session.detach()
        return page

    async def wait_for_popups(self) -> None:
        """Playwright hears of a new window some time after the click that opened it."""
        reported = asyncio.Event()

        def on_page(page: "Page") -> None:
            reported.set()

        self._context.on("page", on_page)
        try:
            if await self._count_in_chromium() > len(self._context.pages):
                with suppress(TimeoutError):
                    await asyncio.wait_for(reported.wait(), _POPUP_SECONDS)
        finally:
            self._context.remove_listener("page", on_page)
        await self._make_room()

    async def close(self) -> None:
        """Stop all that its pages and workers do, and forget all that they stored."""
        await self._context.close()

    async def _count_in_chromium(self) -> int:
        targets = (await self._devtools.send("Target.getTargets"))["targetInfos"]
        pages = [target for target in targets if target["type"] == "page"]
        return sum(page.get("browserContextId") == self._context_id for page in pages)

    async def _make_room(self) -> None:
        for page in self._context.pages[:-MAX_PAGES]:
            with suppress(Exception):  # It has gone already, perhaps with the whole browser.
                await page.close()
