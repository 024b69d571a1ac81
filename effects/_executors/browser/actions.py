"""What each action does to a page. This runs in the asyncio thread.

Playwright's errors have no one class: when its own process dies it raises a plain `Exception`.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from attrs import field, frozen

from greenroom.effects._executors.browser.requests import Browser
from greenroom.effects._executors.browser.windows import Windows
from greenroom.effects._executors.errors import failure
from greenroom.effects._executors.network.urls import Url
from greenroom.effects._tools.errors import InDoubt, ToolError

if TYPE_CHECKING:
    from playwright.async_api import Locator, Page, Request

_NAVIGATION_MS = 20_000
_LOAD_MS = 5_000
_ELEMENT_MS = 5_000
_GLANCE_MS = 2_000
_LOOK_MS = 10_000


@frozen(kw_only=True)
class View:
    """What a page shows, as an `outline` or a `png`."""

    url: str
    title: str
    status: int | None = None
    outline: str = field(default="", repr=False)
    png: bytes = field(default=b"", repr=False)


class NotOpened(ToolError):
    """A page did not load. `url` is the one that failed, after any redirects."""

    def __init__(self, url: str, reason: str) -> None:
        super().__init__(f"the page did not open ({reason}).", nothing_happened=True)
        self.url = url


async def act(windows: Windows, request: Browser) -> View:
    """Perform the action, and look at the page. Raises `ToolError`."""
    if request.action == "open":
        return await _open(windows, str(Url.parse(request.url or "")))
    page = windows.front
    if request.action == "read":
        return await _read(page)
    if request.action == "screenshot":
        return await _screenshot(page, request.ref)
    element = await _find(page, request.ref or "")
    if request.action == "click":
        await _click(element)
    else:
        await _type(element, request.text or "", submit=request.submit)
    try:
        await windows.wait_for_popups()
        return await _read(windows.front)
    except Exception:
        # An error would invite the model to do it again.
        outline = "[That was done, but the page cannot be read now.]"
        return View(url=page.url, title="", outline=outline)


async def _open(windows: Windows, url: str) -> View:
    with _harmless("the browser could not make a page"):
        page = await windows.start_afresh()
    latest = url

    def note(request: "Request") -> None:
        nonlocal latest
        if request.is_navigation_request() and request.frame is page.main_frame:
            latest = request.url

    page.on("request", note)
    try:
        response = await page.goto(url, wait_until="commit", timeout=_NAVIGATION_MS)
    except Exception as error:
        raise NotOpened(latest, reason_of(error)) from None
    return await _read(page, status=response.status if response else None)


async def _read(page: "Page", *, status: int | None = None) -> View:
    with suppress(Exception):  # A page that never finishes loading is read as it is.
        await page.wait_for_load_state(timeout=_LOAD_MS)
    with _harmless("the page cannot be read"):
        outline = await _outline(page)
        return View(url=page.url, title=await page.title(), status=status, outline=outline)


async def _outline(page: "Page") -> str:
    # A frame that never loads is left out, but only when the time is up. So try briefly first.
    with suppress(Exception):
        return await page.aria_snapshot(mode="ai", timeout=_GLANCE_MS)
    return await page.aria_snapshot(mode="ai", timeout=_LOOK_MS)


async def _screenshot(page: "Page", ref: str | None) -> View:
    element = None if ref is None else await _find(page, ref)
    with _harmless("there is no screenshot"):
        if element is not None:
            await element.scroll_into_view_if_needed(timeout=_ELEMENT_MS)
        png = await page.screenshot(timeout=_LOOK_MS)
        return View(url=page.url, title=await page.title(), png=png)


async def _find(page: "Page", ref: str) -> "Locator":
    element = page.locator(f"aria-ref={ref}")
    with suppress(Exception):  # Its frame has gone.
        if await element.count():
            return element
    raise failure(f"the page has no {ref} now. Read it again.")


async def _click(element: "Locator") -> None:
    # A trial tells an element that cannot be clicked from a click whose outcome is unknown.
    with _harmless("it cannot be clicked, and may be hidden, covered or disabled"):
        await element.click(trial=True, timeout=_ELEMENT_MS)
    with _in_doubt("the click"):
        await element.click(timeout=_NAVIGATION_MS)


async def _type(element: "Locator", text: str, *, submit: bool) -> None:
    with _harmless("it takes no such text"):
        if await element.evaluate("element => element.localName", timeout=_ELEMENT_MS) == "select":
            await element.select_option(text, timeout=_ELEMENT_MS)
        else:
            await element.fill(text, timeout=_ELEMENT_MS)
    if submit:
        with _in_doubt("pressing Enter"):
            await element.press("Enter", timeout=_NAVIGATION_MS)


@contextmanager
def _harmless(what_failed: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise failure(f"{what_failed} ({reason_of(error)}).") from None


@contextmanager
def _in_doubt(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        message = f"{what} may or may not have taken effect ({reason_of(error)}). Read the page."
        raise InDoubt(message) from None


def reason_of(error: Exception) -> str:
    """The first line of playwright's message, without the name of its method."""
    line = str(error).partition("\n")[0]
    return re.sub(r"^\w+\.\w+: (Error: )?", "", line)[:300].rstrip(".") or type(error).__name__
