"""The queries that look across sessions. A listing leaves out what is damaged, and logs it."""

from collections.abc import Collection

from greenroom.effects._stores.records import (
    Listing,
    Notice,
    OpenApproval,
    OpenDoubt,
    Owner,
    RunRequest,
    SessionKey,
    StoredRun,
    Subscription,
    Tree,
)
from greenroom.effects._stores.sql import rows
from greenroom.effects._stores.sql.database import Database, Row, marks

_OLDEST_FIRST = "ORDER BY subscriptions.number"


def _page(query: str, table: str, viewer: str | None, after: int) -> tuple[str, Row]:
    """Narrow `query` to what the viewer may see, in the order of the numbers in `table`."""
    # With the tenant in the text only when there is one, each case gets its own index.
    seen, tenant = ("", []) if viewer is None else (f"AND {table}.tenant = ?", [viewer])
    return f"{query} {table}.number > ? {seen} ORDER BY {table}.number", [after, *tenant]


def run(db: Database, run_id: str) -> StoredRun | None:
    """The run with this id."""
    found = db.query(f"{rows.RUNS} WHERE id = ?", [run_id])
    return rows.run(*found[0]) if found else None


def run_by_key(db: Database, session: SessionKey, key: str) -> StoredRun | None:
    """The session's run with this key."""
    found = db.query(f"{rows.RUNS} WHERE name = ? AND key = ?", [rows.name_of(session), key])
    return rows.run(*found[0]) if found else None


def runs(db: Database, root: SessionKey) -> list[StoredRun]:
    """Every run of a tree."""
    number = "(SELECT number FROM sessions WHERE name = ?)"
    query = f"{rows.RUNS} WHERE runs.tree = {number} ORDER BY runs.number"
    return [rows.run(*row) for row in db.query(query, [rows.name_of(root)])]


def unfinished_runs(db: Database, viewer: str | None, *, limit: int) -> list[RunRequest]:
    """The oldest root runs that have not ended."""
    query = f"{rows.RUNS} WHERE result IS NULL AND runs.tree = session AND"
    if viewer is not None:
        query += " tenant <> '' AND"  # So that the index of tenants' runs applies.
    found = rows.first(db, *_page(query, "runs", viewer, 0), limit, rows.run)
    return [stored.request for stored in found]


def sessions(db: Database, viewer: str | None, *, after: int, limit: int) -> list[Listing]:
    """A page of root sessions."""
    page = _page(f"{rows.TREES} WHERE", "trees", viewer, after)
    return rows.first(db, *page, limit, rows.listing)


def approval(db: Database, approval_id: str) -> OpenApproval | None:
    """The open request with this id."""
    found = db.query(f"{rows.APPROVALS} WHERE approvals.id = ?", [approval_id])
    return rows.approval(*found[0]) if found else None


def approvals(db: Database, viewer: str | None, *, after: int, limit: int) -> list[OpenApproval]:
    """A page of open requests."""
    page = _page(f"{rows.APPROVALS} WHERE", "approvals", viewer, after)
    return rows.first(db, *page, limit, rows.approval)


def doubts(db: Database, viewer: str | None, *, id: str | None, limit: int) -> list[OpenDoubt]:
    """The calls in doubt."""
    if id is None:
        page = _page(f"{rows.DOUBTS} WHERE", "doubts", viewer, 0)
        return rows.first(db, *page, limit, rows.doubt)
    found = db.query(f"{rows.DOUBTS} WHERE doubts.id = ?", [id])
    return [
        each for each in rows.readable(found, rows.doubt) if each.run.session.visible_to(viewer)
    ]


def notices(db: Database, viewer: str | None, *, after: int, limit: int) -> list[Notice]:
    """A page of the feed."""
    return rows.first(db, *_page(f"{rows.FEED} WHERE", "feed", viewer, after), limit, rows.notice)


def subscribers(
    db: Database, tenant: str | None, topic: str, *, after: int, limit: int
) -> list[Subscription]:
    """A page of the subscriptions to a topic."""
    query = f"{rows.SUBSCRIPTIONS} WHERE tenant = ? AND topic = ? AND subscriptions.number > ?"
    values = [tenant or "", topic, after]
    return rows.first(db, f"{query} {_OLDEST_FIRST}", values, limit, rows.subscription)


def subscriptions(db: Database, session: SessionKey) -> list[Subscription]:
    """Those of one session."""
    query = f"{rows.SUBSCRIPTIONS} WHERE name = ? {_OLDEST_FIRST}"
    return [rows.subscription(*row) for row in db.query(query, [rows.name_of(session)])]


def clock(db: Database) -> int:
    """The last number that was given out."""
    return int(db.query("SELECT number FROM clock")[0][0])


def changed_trees(db: Database, *, after: int, limit: int) -> list[Tree]:
    """The trees that have changed."""
    return _trees(db, "change > ? ORDER BY change", [after], limit)


def due_trees(
    db: Database, viewer: str | None, agents: Collection[str] | None, *, by_ms: int, limit: int
) -> list[Tree]:
    """The trees that need an owner."""
    conditions = ["owner IS NULL AND due_ms IS NOT NULL AND due_ms <= ?"]
    values: list[object] = [by_ms]
    if agents is not None:
        conditions.append(f"agent IN ({marks(list(agents)) or 'NULL'})")
        values += agents
    if viewer is not None:
        conditions.append("tenant = ?")
        values.append(viewer)
    return _trees(db, " AND ".join(conditions), values, limit)


def owners(db: Database) -> list[Owner]:
    """Every owner."""
    found, now_ms = db.query("SELECT id, process, expires_ms FROM owners"), db.now_ms()
    return [Owner(id=id, process=process, expired=at <= now_ms) for id, process, at in found]


def _trees(db: Database, condition: str, values: Row, limit: int) -> list[Tree]:
    found = rows.first(db, f"{rows.TREES} WHERE {condition}", values, limit, rows.heads)
    return [tree.snapshot() for _, tree in found if tree is not None]
