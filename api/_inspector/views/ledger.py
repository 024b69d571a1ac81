"""A session's ledger, checked against its hashes."""

from xml.etree.ElementTree import Element

from greenroom._inspector.reading.family import Family, Node
from greenroom._inspector.views import parts
from greenroom._inspector.views.standings import Standing
from greenroom._inspector.views.wording import shortened
from greenroom._inspector.visit import address_of
from greenroom._timeline.markup import add
from greenroom.effects._ledger.entries import Phase
from greenroom.effects._ledger.links import Link, read_entry
from greenroom.effects._ledger.verifying import StoredChain, first_damage

_ENTRIES_PER_PAGE = 100
_RAW_CHARACTERS = 400
_COLUMNS = {
    "#": "number",
    "Time": "optional",
    "Phase": "",
    "Target": "",
    "Capability": "optional",
    "Cost": "optional",
    "Hash": "optional",
}
_TONES: dict[str, str] = {Phase.COMMITTED: "good", Phase.FAILED: "bad", Phase.COMPENSATED: "held"}


def draw_ledger(
    pane: Element, family: Family, node: Node, *, chain: StoredChain, until: int
) -> None:
    """The page of the entries before the one numbered `until`, newest first."""
    damage = first_damage(chain)
    if damage:
        text = f"Its {damage}. From there on, it is shown as stored and cannot be trusted."
        parts.add_notice(pane, "bad", "The ledger is damaged", text)
    elif chain.links:
        text = "Keep its head elsewhere, to tell later that it was not rewritten whole:"
        add(parts.add_notice(pane, "good", "The chain is intact", text), "code", text=chain.head)
    else:
        advice = "This session has called no tool. Each sub-agent has a ledger of its own."
        parts.add_empty(pane, "The ledger is empty", advice)
    if not chain.links:
        return
    until = min(until, len(chain.links))
    after, root = max(0, until - _ENTRIES_PER_PAGE), family.root.key
    body = parts.add_table(pane, "Ledger, newest first", _COLUMNS)
    for seq in reversed(range(after, until)):
        row = add(body, "tr", data_key=seq)
        add(row, "td", "number faint", str(seq))
        if damage and seq >= damage.seq:
            raw = shortened(chain.links[seq].text, _RAW_CHARACTERS)
            add(row, "td", "id raw", raw, colspan=len(_COLUMNS) - 1)
        else:
            _add_entry(row, chain.links[seq])
    newest = address_of(root, node.key.id, tab="ledger") if until < len(chain.links) else None
    older = address_of(root, node.key.id, tab="ledger", until=after) if after else None
    parts.add_pager(pane, {"Newest": newest, "Older": older})


def _add_entry(row: Element, link: Link) -> None:
    entry = read_entry(link.text)
    parts.add_time(add(row, "td", "faint optional"), entry.at)
    words = f"{entry.phase}: {entry.code}" if entry.code else entry.phase
    parts.add_badge(add(row, "td"), Standing(words, _TONES.get(entry.phase, "quiet")))
    target = add(row, "td", "wide id")
    add(target, "div", text=entry.target or "")
    if entry.effect_id:
        add(target, "div", "faint", entry.effect_id.rpartition(":")[2], title=entry.effect_id)
    add(row, "td", "id optional", entry.capability)
    cost = ", ".join(f"{axis}: {amount:,.10g}" for axis, amount in entry.cost.items())
    add(row, "td", "optional", cost)
    add(row, "td", "id faint optional", link.hash[:8], title=link.hash)
