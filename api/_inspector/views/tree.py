"""The sessions of a tree, each with what it is doing."""

from xml.etree.ElementTree import Element

from greenroom._inspector.reading.family import Family, Node
from greenroom._inspector.views import parts
from greenroom._inspector.views.standings import standing_of
from greenroom._inspector.views.wording import money
from greenroom._inspector.visit import address_of
from greenroom._timeline import counted
from greenroom._timeline.markup import add

_MOST_SHOWN = 200
_DEEPEST_INDENT = 8
_TASK_CHARACTERS = 200


def add_tree(parent: Element, family: Family, current: Node, tab: str) -> None:
    """A link to each session, beneath that of its parent."""
    tree = add(parent, "nav", "card tree", aria_label="Session tree")
    add(tree, "h2", text="Session tree")
    shown = _most_telling(family, current)
    lists: dict[Node | None, Element] = {None: add(tree, "ul")}
    for node in filter(shown.__contains__, family.root.with_descendants()):
        item = add(lists[node.parent], "li", data_key=node.key.id)
        href = address_of(family.root.key, node.key.id, tab=None if tab == "conversation" else tab)
        _describe(parts.add_link(item, "", href, is_current=node is current), node, family)
        if node.children:
            is_deep = len(list(node.with_ancestors())) > _DEEPEST_INDENT
            lists[node] = lists[node.parent] if is_deep else add(item, "ul")
    if more := len(family.by_id) - len(shown):
        text = f"And {counted(more, 'more session')}. Each is linked from the call that started it."
        add(tree, "p", "faint", text)


def _most_telling(family: Family, current: Node) -> set[Node]:
    """The current one, then those at work, then the newest; each with its ancestors."""
    newest = list(reversed(family.by_id.values()))
    at_work = [node for node in newest if node.unfinished]
    shown: set[Node] = set()
    for node in (current, *at_work, *newest):
        if len(shown) >= _MOST_SHOWN:
            break
        shown.update(node.with_ancestors())
    return shown


def _describe(link: Element, node: Node, family: Family) -> None:
    link.set("data-stop", "")
    add(link, "strong", text=node.agent or "no agent yet")
    usage = node.usage
    spent = counted(usage.tokens, "token") if usage.cost is None else f"cost {money(usage.cost)}"
    add(link, "span", "faint number", spent)
    if node.parent:
        add(link, "span", "task faint", node.runs[0].request.prompt[:_TASK_CHARACTERS])
    parts.add_badge(link, standing_of(node, family))
