"""What a model reads of a page."""

from collections.abc import Sequence

from greenroom.effects._executors.browser.actions import View
from greenroom.effects._executors.pages import page_bytes
from greenroom.effects._outputs.outlet import Outlet
from greenroom.effects._outputs.output import ToolOutput
from greenroom.kernel import Image

_LONGEST_LINE = 500
_MOST_HOSTS_SHOWN = 8
# A character is at most four bytes, and the lines above the outline need room too.
_BYTES_PER_CHARACTER = 5


def report(view: View, blocked: Sequence[str], offset: int, outlet: Outlet) -> ToolOutput:
    """The page's address and title, then a screenshot or as much of its outline as fits."""
    # A secret that a cut went through would no longer be recognised.
    url, title, outline = map(outlet.redact, (view.url, view.title, view.outline))
    lines = [f"url: {url[:_LONGEST_LINE]}", f"title: {title[:_LONGEST_LINE]}"]
    if view.status is not None:
        lines.append(f"status: {view.status}")
    if blocked:
        lines.append(f"[Not allowed, so not loaded: {', '.join(blocked[:_MOST_HOSTS_SHOWN])}]")
    end = offset + page_bytes(outlet) // _BYTES_PER_CHARACTER
    if end < len(outline):
        # The next part starts with a line, so that no ref is parted from its element.
        end = outline.rfind("\n", (offset + end) // 2, end) + 1 or end
        lines.append(f"[The page has {len(outline):,} characters. Read on with offset={end}.]")
    elif offset and offset >= len(outline):
        lines.append(f"[The page has only {len(outline):,} characters.]")
    return ToolOutput(
        "\n".join([*lines, "", outline[offset:end]]).rstrip("\n"),
        images=[Image.from_bytes(view.png)] if view.png else [],
        metadata={"url": url, "title": title, "blocked": list(blocked)},
    )
