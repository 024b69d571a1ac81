"""A session's runs, with what each has cost."""

from xml.etree.ElementTree import Element

from greenroom._http.identity import Identity
from greenroom._inspector.reading.family import Family, Node
from greenroom._inspector.views import parts
from greenroom._inspector.views.standings import standing_of_run
from greenroom._inspector.views.wording import money
from greenroom._inspector.visit import address_of
from greenroom._timeline.markup import add

_RUNS_PER_PAGE = 100
_PROMPT_CHARACTERS = 200
_COLUMNS = {
    "Run": "",
    "State": "",
    "Asked": "optional",
    "Tokens": "number optional",
    "Cost": "number",
    "": "",
}


def draw_runs(pane: Element, family: Family, node: Node, *, until: int, identity: Identity) -> None:
    """The page that ends with the run numbered `until`, newest first."""
    if not node.runs:
        parts.add_empty(pane, "No runs", "A run starts when the session is sent a message.")
        return
    until = min(until, len(node.runs))
    after, root = max(0, until - _RUNS_PER_PAGE), family.root.key
    body = parts.add_table(pane, "Runs, newest first", _COLUMNS)
    for run in reversed(node.runs[after:until]):
        request = run.request
        row = add(body, "tr", data_key=request.id)
        names = add(row, "td", "wide")
        add(names, "div", "task", request.prompt[:_PROMPT_CHARACTERS])
        add(names, "div", "id faint", request.id)
        parts.add_badge(add(row, "td"), standing_of_run(run, family))
        parts.add_time(add(row, "td", "faint optional"), request.created_ms)
        add(row, "td", "number optional", f"{run.usage.tokens:,}")
        add(row, "td", "number", money(run.usage.cost))
        actions = add(row, "td", "number")
        if identity.may_approve and run.result is None:
            parts.add_cancel(actions, request)
    newest = address_of(root, node.key.id, tab="runs") if until < len(node.runs) else None
    older = address_of(root, node.key.id, tab="runs", until=after) if after else None
    parts.add_pager(pane, {"Newest": newest, "Older": older})
