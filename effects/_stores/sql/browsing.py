"""The queries of a person who looks through the store."""

from greenroom.effects._stores.browsing import Member, Outline, SessionQuery
from greenroom.effects._stores.records import Listing, SessionKey
from greenroom.effects._stores.sql import rows
from greenroom.effects._stores.sql.database import Database, Row, marks

_MEMBERS = "SELECT name, step_seq, observation_count, ledger_length FROM sessions"


def find_sessions(
    db: Database, viewer: str | None, query: SessionQuery, *, limit: int
) -> list[Listing]:
    """A page of root sessions, newest first."""
    conditions: list[tuple[str, Row]] = [("trees.number < ?", [query.before])]
    if viewer is not None:
        conditions.append(("tenant = ?", [viewer]))
    if query.text:
        # SQLite's LIKE ignores case and PostgreSQL's does not. They agree on `replace`.
        id = "substr(name, length(tenant) + 2)"
        conditions.append((f"replace({id}, ?, '') <> {id}", [query.text]))
    if query.state is not None:
        conditions.append(_in_state(query))
    where = " AND ".join(condition for condition, _ in conditions)
    values = [value for _, its_values in conditions for value in its_values]
    sql = f"{rows.TREES} WHERE {where} ORDER BY trees.number DESC"
    return rows.first(db, sql, values, limit, rows.listing)


def _in_state(query: SessionQuery) -> tuple[str, Row]:
    """As `state_of`."""
    alive = sorted(query.alive) or [""]
    match query.state:
        case "running":
            return f"agent IS NOT NULL AND owner IN ({marks(alive)})", alive
        case "waiting":
            return "agent IS NOT NULL AND owner IS NULL AND due_ms > ?", [query.now_ms]
        case "stopped":
            deserted = f"owner NOT IN ({marks(alive)})"
            due = "owner IS NULL AND coalesce(due_ms, 0) <= ?"
            return f"agent IS NOT NULL AND ({deserted} OR {due})", [*alive, query.now_ms]
    return "agent IS NULL", []


def outline(db: Database, root: SessionKey) -> Outline:
    """That of one tree."""
    found = db.query(
        "SELECT number FROM sessions WHERE name = ? AND tree = number", [rows.name_of(root)]
    )
    if not found:
        return Outline()
    tree = found[0]
    sessions = [
        *db.query(f"{_MEMBERS} WHERE number = ?", tree),
        *db.query(f"{_MEMBERS} WHERE tree = ? AND tree <> number ORDER BY number", tree),
    ]
    asked = db.query(f"{rows.APPROVALS} WHERE approvals.tree = ? ORDER BY approvals.number", tree)
    doubts = db.query(f"{rows.DOUBTS} WHERE doubts.tree = ? ORDER BY doubts.number", tree)
    return Outline(
        members=tuple(_member(*row) for row in sessions),
        approvals=tuple(rows.readable(asked, rows.approval)),
        doubts=tuple(rows.readable(doubts, rows.doubt)),
    )


def _member(name: str, steps: int, observations: int, entries: int) -> Member:
    key = rows.key_of(name)
    return Member(
        session=key, step_seq=steps, observation_count=observations, ledger_length=entries
    )
