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
    Tree,
)
from greenroom.effects._stores.sql import rows
from greenroom.effects._stores.sql.database import Database, Row, marks


def _page(
    db: Database, query: str, table: str, viewer: str | None, after: int, limit: int
) -> list[Row]:
    """The rows of `query` that the viewer may see, in the order of their numbers in `table`."""
    # With the tenant in the text only when there is one, each case gets its own index.
    seen, tenant = ("", []) if viewer is None else (f"AND {table}.tenant = ?", [viewer])
    paging = f"{table}.number > ? {seen} ORDER BY {table}.number LIMIT ?"
    return db.query(f"{query} {paging}", [after, *tenant, limit])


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
    found = _page(db, query, "runs", viewer, 0, limit)
    return [stored.request for stored in rows.readable(found, rows.run)]


def sessions(db: Database, viewer: str | None, *, after: int, limit: int) -> list[Listing]:
    """A page of root sessions."""
    found = _page(db, f"{rows.TREES} WHERE", "trees", viewer, after, limit)
    return [
        Listing(
            tree=tree.snapshot(),
            agent=tree.latest_agent,
            message_count=session.message_count,
            updated_ms=session.updated_ms,
        )
        for session, tree in rows.readable(found, rows.heads)
        if tree is not None
    ]


def approval(db: Database, approval_id: str) -> OpenApproval | None:
    """The open request with this id."""
    found = db.query(f"{rows.APPROVALS} WHERE approvals.id = ?", [approval_id])
    return rows.approval(*found[0]) if found else None


def approvals(db: Database, viewer: str | None, *, after: int, limit: int) -> list[OpenApproval]:
    """A page of open requests."""
    while found := _page(db, f"{rows.APPROVALS} WHERE", "approvals", viewer, after, limit):
        if page := rows.readable(found, rows.approval):
            return page
        after = found[-1][3]  # An empty page would hide all that comes after the damage.
    return []


def doubts(db: Database, viewer: str | None, *, id: str | None) -> list[OpenDoubt]:
    """The calls in doubt."""
    if id is None:
        found = _page(db, f"{rows.DOUBTS} WHERE", "doubts", viewer, 0, 2**62)
    else:
        found = db.query(f"{rows.DOUBTS} WHERE doubts.id = ?", [id])
    return [
        each for each in rows.readable(found, rows.doubt) if each.run.session.visible_to(viewer)
    ]


def notices(db: Database, viewer: str | None, *, after: int, limit: int) -> list[Notice]:
    """A page of the feed."""
    while found := _page(db, f"{rows.FEED} WHERE", "feed", viewer, after, limit):
        if page := rows.readable(found, rows.notice):
            return page
        after = found[-1][3]
    return []


def clock(db: Database) -> int:
    """The last number that was given out."""
    return int(db.query("SELECT number FROM clock")[0][0])


def changed_trees(db: Database, *, after: int, limit: int) -> list[Tree]:
    """The trees that have changed."""
    return _trees(
        db.query(f"{rows.TREES} WHERE change > ? ORDER BY change LIMIT ?", [after, limit])
    )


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
        # As an expression, or the index of tenants might be preferred to that of due trees.
        conditions.append("tenant || '' = ?")
        values.append(viewer)
    return _trees(
        db.query(f"{rows.TREES} WHERE {' AND '.join(conditions)} LIMIT ?", [*values, limit])
    )


def owners(db: Database) -> list[Owner]:
    """Every owner."""
    found, now_ms = db.query("SELECT id, process, expires_ms FROM owners"), db.now_ms()
    return [Owner(id=id, process=process, expired=at <= now_ms) for id, process, at in found]


def _trees(found: list[Row]) -> list[Tree]:
    return [tree.snapshot() for _, tree in rows.readable(found, rows.heads) if tree is not None]
