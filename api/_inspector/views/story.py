"""A stretch of a session: its timeline, above its conversation."""

from xml.etree.ElementTree import Element

from greenroom._inspector.reading.family import Family, Node
from greenroom._inspector.reading.steps import STEPS_PER_PAGE, Stretch
from greenroom._inspector.views import parts
from greenroom._inspector.views.conversation import add_conversation
from greenroom._inspector.views.lanes import lanes_of
from greenroom._inspector.visit import address_of
from greenroom._timeline import Scale, add_timeline, counted
from greenroom._timeline.markup import add

# A real clock moves at every step, and a band for each millisecond would bury the real waits.
_SCALE = Scale(shortest_wait=0.1, narrowest=520)


def draw_story(pane: Element, family: Family, node: Node, *, stretch: Stretch) -> None:
    """With links to the stretches before and after."""
    if not stretch.records[node]:
        parts.add_empty(pane, "Nothing has been said", "No run of this session has started yet.")
        return
    _add_pager(pane, family, stretch)
    if lanes := lanes_of(stretch):
        timeline = add(pane, "section", "timeline", aria_label="Timeline", data_key="timeline")
        add_timeline(timeline, lanes, _SCALE)
        if stretch.left_out:
            text = f"Not drawn: {counted(stretch.left_out, 'more sub-agent')}."
            add(timeline, "p", "hint", text)
    add_conversation(pane, family, stretch)


def _add_pager(pane: Element, family: Family, stretch: Stretch) -> None:
    node = stretch.session

    def ending_with(step: int | None) -> str:
        return address_of(family.root.key, node.key.id, until=step)

    later = stretch.until + STEPS_PER_PAGE
    links = {
        "First": ending_with(STEPS_PER_PAGE) if stretch.after > STEPS_PER_PAGE else None,
        "Earlier": ending_with(stretch.after) if stretch.after else None,
        "Later": ending_with(later) if later < node.steps else None,
        "Latest": ending_with(None) if stretch.until < node.steps else None,
    }
    place = f"Steps {stretch.after + 1:,} to {stretch.until:,} of {node.steps:,}"
    parts.add_pager(pane, links, place)
