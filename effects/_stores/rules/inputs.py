"""What any process may send to a tree: runs, decisions, cancels, settlements and commands."""

from greenroom.effects._stores.errors import (
    ApprovalClosed,
    DuplicateKey,
    InboxFull,
    LeaseLost,
    NotInDoubt,
)
from greenroom.effects._stores.records import Letter, SessionKey
from greenroom.effects._stores.rules.heads import SessionHead, TreeHead
from greenroom.effects._stores.rules.leasing import held_tree, new_tree
from greenroom.effects._stores.rules.tables import Tables
from greenroom.effects._stores.writes import Cancel, Decide, Post, Settle, Submit
from greenroom.kernel import CancelOperation, PreloadHistory

INBOX_CAPACITY = 256


def cancel_key(run_id: str) -> str:
    """The key of the letter that cancels a run."""
    return f"cancel:{run_id}"


def submit(tables: Tables, write: Submit) -> None:
    """Add a run, and its session if that is new."""
    run = write.run
    if tables.run(run.id) is not None:
        return
    tree = held_tree(tables, write.lease) if write.lease else tables.tree(run.root)
    session = tables.session(run.session)
    if tree is None and (session is not None or run.session != run.root):
        raise LeaseLost(run.root)
    if session is not None and run.key is not None and tables.has_run_with_key(session, run.key):
        raise DuplicateKey(run.key)
    tree = tree or new_tree(tables, run.root)
    if (session := tables.session(run.session)) is None:
        session = SessionHead(key=run.session, number=tables.next_number(), root=tree.number)
        tables.add_session(session, None)
    session.updated_ms = max(session.updated_ms, run.created_ms)
    tables.add_run(tables.next_number(), session, run)
    if run.parent_id is None:
        tree.queue[run.id] = tree.latest_agent = run.path[0]
    if write.lease is None:
        _count_input(tables, tree)


def decide(tables: Tables, write: Decide) -> None:
    """Close a request with the first decision on it."""
    if tables.letter_token(write.approval_id) == write.token:
        return
    approval = tables.approval(write.approval_id)
    if approval is None:
        raise ApprovalClosed(write.approval_id)
    tables.remove_approval(write.approval_id)
    letter = Letter(key=write.approval_id, run_id=approval.run.id, event=write.answer)
    _count_input(tables, _post(tables, approval.run.root, letter, write.token))


def cancel(tables: Tables, write: Cancel) -> None:
    """Ask whoever owns a run, now or next, to cancel it."""
    run, key = tables.run(write.run_id), cancel_key(write.run_id)
    if run is not None and run.result is None and tables.letter_token(key) is None:
        letter = Letter(key=key, run_id=write.run_id, event=CancelOperation(reason=write.reason))
        _count_input(tables, _post(tables, run.request.root, letter, ""))


def settle(tables: Tables, write: Settle) -> None:
    """Close a doubt with the first word on it."""
    key = f"settle:{write.doubt_id}"
    if tables.letter_token(key) == write.token:
        return
    found = tables.take_doubt(write.doubt_id)
    session = found and tables.session(found.run.session)
    if not found or not session:
        raise NotInDoubt(write.doubt_id)
    tables.extend_ledger(session, [write.entry])
    tables.end_key(write.key_end)
    letter = Letter(key=key, run_id=found.run.id, event=PreloadHistory(messages=(write.note,)))
    tree = _post(tables, found.run.root, letter, write.token)
    # A note waits for the next model call, so it is no reason to wake a tree.
    if tree.owner is not None:
        _count_input(tables, tree)


def post(tables: Tables, write: Post) -> None:
    """Leave a command for a root session to read."""
    if tables.letter_token(write.letter.key) is not None:
        return
    tree = tables.tree(write.root)
    if tree is not None and tables.letters_waiting(tree.number) >= INBOX_CAPACITY:
        raise InboxFull(write.root, INBOX_CAPACITY)
    root_for(tables, write.root, write.agent, write.at_ms)
    _count_input(tables, _post(tables, write.root, write.letter, ""))


def root_for(tables: Tables, root: SessionKey, agent: str, at_ms: int) -> TreeHead:
    """The tree of a root in use at `at_ms`, added if new. Raises `LeaseLost` for a child."""
    tree = tables.tree(root)
    if tree is None and tables.session(root) is not None:
        raise LeaseLost(root)
    tree = tree or new_tree(tables, root)
    tree.latest_agent = tree.latest_agent or agent
    session = tables.session(root)
    assert session is not None, "a tree is added with its root"
    session.updated_ms = max(session.updated_ms, at_ms)
    return tree


def _post(tables: Tables, root: SessionKey, letter: Letter, token: str) -> TreeHead:
    tree = tables.tree(root)
    assert tree is not None, "a run is erased with its tree"
    tables.add_letter(tables.next_number(), tree, letter, token)
    return tree


def _count_input(tables: Tables, tree: TreeHead) -> None:
    tree.inputs += 1
    tree.change = tables.next_number()
    if tree.owner is None and tree.queue:
        tree.due_ms = 0
