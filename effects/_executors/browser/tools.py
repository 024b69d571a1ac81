"""The browser's tools, one for each action."""

from typing import Any

from greenroom.effects._executors.browser.requests import Action, Browser
from greenroom.effects._executors.errors import for_the_model
from greenroom.effects._tools.contract import tool
from greenroom.effects._tools.terms import Annotations


@tool(annotations=Annotations(title="Open a page", open_world=True))
async def browser_open(url: str) -> Browser:
    """Open a web page in the browser, and read it. Only some hosts may be allowed.

    Args:
        url: Starts with https:// or http://.
    """
    return _request("open", url=url)


@tool(annotations=Annotations(title="Read the page", read_only=True, open_world=True))
async def browser_read(offset: int = 0) -> Browser:
    """Read the open page as it is now: an outline of its text, links, buttons and fields.

    Each element is marked like [ref=e12]. Refs hold only until another page is shown.

    Args:
        offset: Where to go on, in a page that was too long to read at once.
    """
    return _request("read", offset=offset)


@tool(annotations=Annotations(title="Click", open_world=True))
async def browser_click(ref: str) -> Browser:
    """Click an element of the open page, and read the page that results.

    Args:
        ref: Such as "e12", from the latest reading of the page.
    """
    return _request("click", ref=ref)


@tool(annotations=Annotations(title="Type", open_world=True))
async def browser_type(ref: str, text: str, submit: bool = False) -> Browser:
    """Replace the text of a field, or choose from a drop-down list, and read the page.

    Args:
        ref: Such as "e12", from the latest reading of the page.
        text: The new text, or the label of the option to choose.
        submit: Whether to press Enter afterwards.
    """
    return _request("type", ref=ref, text=text, submit=submit)


@tool(annotations=Annotations(title="Take a screenshot", read_only=True, open_world=True))
async def browser_screenshot(ref: str | None = None) -> Browser:
    """See the part of the open page that fits in the window.

    Args:
        ref: An element to scroll to first.
    """
    return _request("screenshot", ref=ref)


TOOLS = (browser_open, browser_read, browser_click, browser_type, browser_screenshot)


def _request(action: Action, **payload: Any) -> Browser:
    with for_the_model():
        return Browser(action, **payload)
