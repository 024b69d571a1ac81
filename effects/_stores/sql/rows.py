"""Between rows and the records that they hold."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import msgspec

from greenroom.effects._idempotency.records import Claim
from greenroom.effects._stores.errors import StoreError
from greenroom.effects._stores.records import (
    Doubt,
    Listing,
    Notice,
    OpenApproval,
    OpenDoubt,
    RunRequest,
    SessionKey,
    StoredRun,
    Subscription,
)
from greenroom.effects._stores.rules.heads import SessionHead, TreeHead
from greenroom.effects._stores.sql.database import Database, Row
from greenroom.kernel import RequestApproval, RunResult, from_json

T = TypeVar("T")

_logger = logging.getLogger("greenroom.store")

SESSION_STATE = (
    "written_in_epoch",
    "step_seq",
    "observation_count",
    "message_count",
    "updated_ms",
    "intents",
    "ledger_length",
    "ledger_head",
)
TREE_STATE = ("epoch", "owner", "inputs", "due_ms", "change", "queue", "latest_agent", "agent")

HEADS = f"""SELECT name, sessions.number, tree, {", ".join(SESSION_STATE + TREE_STATE)}
    FROM sessions LEFT JOIN trees ON trees.number = sessions.number"""
TREES = HEADS.replace("LEFT JOIN", "JOIN")
RUNS = "SELECT name, request, result FROM runs JOIN sessions ON sessions.number = session"
_WITH_RUN = "JOIN runs ON runs.id = run_id JOIN sessions ON sessions.number = session"
APPROVALS = f"""SELECT name, runs.request, approvals.request, approvals.number
    FROM approvals {_WITH_RUN}"""
DOUBTS = f"SELECT name, request, doubt FROM doubts {_WITH_RUN}"
FEED = f"SELECT name, request, result, feed.number, at_ms, kind, subject FROM feed {_WITH_RUN}"
SUBSCRIPTIONS = """SELECT name, subscriptions.number, agent, topic
    FROM subscriptions JOIN sessions ON sessions.number = subscriptions.tree"""

NOTICE_KINDS: dict[Any, str] = {RequestApproval: "approval", Doubt: "doubt", RunResult: "ending"}

_encode = msgspec.json.Encoder().encode
_decode_intents = msgspec.json.Decoder(dict[str, int]).decode
_decode_queue = msgspec.json.Decoder(dict[str, str]).decode


def name_of(key: SessionKey) -> str:
    """A session's `name`."""
    return f"{key.tenant or ''}\n{key.id}"


def key_of(name: str) -> SessionKey:
    """The session that has this `name`."""
    tenant, _, id = str(name).partition("\n")
    return SessionKey(tenant or None, id)


def heads(*row: Any) -> tuple[SessionHead, TreeHead | None]:
    """From a row of `HEADS`."""
    name, number, root, written_in, steps, observed, messages, updated, *rest = row
    intents, length, head, *rest = rest
    epoch, owner, inputs, due_ms, change, queue, latest_agent, _ = rest
    key = key_of(name)
    with decoding(name):
        session = SessionHead(
            key=key,
            number=number,
            root=root,
            epoch=int(written_in),
            step_seq=int(steps),
            observation_count=int(observed),
            message_count=int(messages),
            updated_ms=int(updated),
            intents=_decode_intents(intents),
            ledger_length=int(length),
            ledger_head=head,
        )
        if epoch is None:
            return session, None
        return session, TreeHead(
            root=key,
            number=number,
            epoch=int(epoch),
            owner=owner,
            inputs=int(inputs),
            due_ms=due_ms,
            change=change,
            queue=_decode_queue(queue),
            latest_agent=latest_agent,
        )


def listing(*row: Any) -> Listing:
    """From a row of `TREES`."""
    session, tree = heads(*row)
    assert tree is not None
    return tree.listing(session)


def session_state(head: SessionHead) -> tuple[object, ...]:
    """The values of `SESSION_STATE`."""
    return (
        head.epoch,
        head.step_seq,
        head.observation_count,
        head.message_count,
        head.updated_ms,
        _encode(head.intents).decode(),
        head.ledger_length,
        head.ledger_head,
    )


def tree_state(head: TreeHead) -> tuple[object, ...]:
    """The values of `TREE_STATE`."""
    queue = _encode(head.queue).decode()
    lease = (head.epoch, head.owner, head.inputs, head.due_ms, head.change)
    return (*lease, queue, head.latest_agent, head.agent)


def run(name: str, request: str, result: str | None) -> StoredRun:
    """From a row of `RUNS`."""
    with decoding(name):
        ending = None if result is None else from_json(result, RunResult)
        return StoredRun(from_json(request, RunRequest), ending)


def approval(name: str, run: str, request: str, number: int) -> OpenApproval:
    """From a row of `APPROVALS`."""
    with decoding(name):
        return OpenApproval(from_json(run, RunRequest), from_json(request, RequestApproval), number)


def doubt(name: str, run: str, doubt: str) -> OpenDoubt:
    """From a row of `DOUBTS`."""
    with decoding(name):
        return OpenDoubt(from_json(run, RunRequest), from_json(doubt, Doubt))


def notice(
    name: str, run: str, result: str, number: int, at_ms: int, kind: str, subject: str | None
) -> Notice:
    """From a row of `FEED`."""
    with decoding(name):
        [cls] = [cls for cls, its_kind in NOTICE_KINDS.items() if its_kind == kind]
        about = from_json(subject or result, cls)
        return Notice(number=number, at_ms=at_ms, run=from_json(run, RunRequest), subject=about)


def subscription(name: str, number: int, agent: str, topic: str) -> Subscription:
    """From a row of `SUBSCRIPTIONS`."""
    return Subscription(number=number, session=key_of(name), agent=agent, topic=topic)


def claim(data: str) -> Claim:
    """From the column of that name."""
    try:
        return from_json(data, Claim)
    except ValueError as error:
        message = "An idempotency key is damaged. Restore the store from a backup."
        raise StoreError(message) from error


@contextmanager
def decoding(name: str) -> Iterator[None]:
    """Blame a session for whatever its rows do to the decoder, so that the others go on.

    No query belongs in the block, since the database's own failure would be taken for damage.
    """
    try:
        yield
    except Exception as error:
        raise StoreError(
            f"Session {str(key_of(name))!r} has a damaged record ({error}). Restore the store from "
            "a backup, or go on in a new session; the others are not affected."
        ) from error


def readable(rows: Iterable[Row], build: Callable[..., T]) -> list[T]:
    """What the rows hold, without any that are damaged."""
    built = []
    for row in rows:
        try:
            built.append(build(*row))
        except StoreError as error:
            _logger.error("Left out of a listing: %s", error)
    return built


def first(db: Database, query: str, values: Row, limit: int, build: Callable[..., T]) -> list[T]:
    """A page. Damaged rows do not count, since a short one says that there is no more."""
    found = db.query(f"{query} LIMIT ?", [*values, limit])
    built, read = readable(found, build), len(found)
    while len(built) < limit <= read and found:
        found = db.query(f"{query} LIMIT ? OFFSET ?", [*values, limit, read])
        built += readable(found, build)
        read += len(found)
    return built[:limit]
