"""The heads that a batch of writes works on: read together, and written back if they changed."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from attrs import Factory, define

from greenroom.effects._stores.records import SessionKey
from greenroom.effects._stores.rules.heads import SessionHead, TreeHead
from greenroom.effects._stores.sql import rows
from greenroom.effects._stores.sql.database import Row, marks
from greenroom.effects._stores.sql.pending import Pending

NAMES_PER_QUERY = 500
_HEADS_REMEMBERED = 4096
_BATCHES_REMEMBERED = 500

_ADD_SESSION = f"INSERT INTO sessions VALUES (?, ?, ?, {marks(rows.SESSION_STATE)})"
_ADD_TREE = f"INSERT INTO trees VALUES (?, ?, {marks(rows.TREE_STATE)})"
_SAVE_SESSION = f"UPDATE sessions SET {' = ?, '.join(rows.SESSION_STATE)} = ? WHERE number = ?"
_SAVE_TREE = f"UPDATE trees SET {' = ?, '.join(rows.TREE_STATE)} = ? WHERE number = ?"
_TREE_STATE_BEGINS = 3 + len(rows.SESSION_STATE)


Pair: TypeAlias = tuple[SessionHead, TreeHead | None]


@define
class Memo:
    """Heads with their rows, as a writer left them when the store's clock stood at `clock`.

    Every batch moves the clock, so while it still stands there nobody else has written.
    """

    clock: int = -1
    heads: dict[SessionKey, tuple[Pair, Row]] = Factory(dict)
    batches: int = 0
    """Since it was last emptied. Most heads are soon of sessions that have ended."""


class Heads:
    """A session that is known not to exist is None here."""

    def __init__(self, pending: Pending, memo: Memo) -> None:
        self._pending = pending
        self._remembered = memo.heads
        self._batches = memo.batches + 1
        self._heads: dict[SessionKey, Pair | None] = {}
        self._as_stored: dict[SessionKey, Row] = {}

    def fetch(self, keys: Iterable[SessionKey]) -> None:
        """Read those of these that have not been read."""
        new = []
        for key in keys:
            if key in self._heads:
                continue
            if known := self._remembered.pop(key, None):
                self._heads[key], self._as_stored[key] = known
            else:
                self._heads[key] = None
                new.append(key)
        for start in range(0, len(new), NAMES_PER_QUERY):
            names = [rows.name_of(key) for key in new[start : start + NAMES_PER_QUERY]]
            self._keep(self._pending.query(f"{rows.HEADS} WHERE name IN ({marks(names)})", *names))

    def memo(self, clock: int) -> Memo:
        """What the next batch may start from, once this one is saved and committed."""
        memo = Memo(clock, self._remembered, self._batches)
        if len(memo.heads) >= _HEADS_REMEMBERED or memo.batches >= _BATCHES_REMEMBERED:
            memo = Memo(clock)
        for key, heads in self._heads.items():
            if heads is not None:
                memo.heads[key] = (heads, self._as_stored[key])
        return memo

    def get(self, key: SessionKey) -> Pair | None:
        """The heads of a session."""
        if key not in self._heads:
            self.fetch([key])
        return self._heads[key]

    def owned_by(self, owner: str) -> Sequence[TreeHead]:
        """The trees that name an owner, whether they did so in the store or since."""
        found = self._pending.query(f"{rows.TREES} WHERE owner = ?", owner)
        unread = [row for row in found if rows.key_of(row[0]) not in self._heads]
        # A damaged one is left, so that it cannot keep the others from being freed.
        rows.readable(unread, lambda *row: self._keep([row]))
        trees = (heads[1] for heads in self._heads.values() if heads)
        return [tree for tree in trees if tree and tree.owner == owner]

    def add(self, session: SessionHead, tree: TreeHead | None) -> None:
        """Take in a new session."""
        self._heads[session.key] = (session, tree)

    def forget_tree(self, number: int) -> None:
        """Drop the sessions of a tree that is being erased."""
        self._remembered.clear()
        for key, heads in self._heads.items():
            if heads and heads[0].root == number:
                self._heads[key] = None
                self._as_stored.pop(key, None)

    def save(self) -> None:
        """Write what is new or has changed."""
        changed_trees = []
        for key, heads in self._heads.items():
            if heads is None:
                continue
            session, tree = heads
            state = rows.session_state(session)
            tree_state = () if tree is None else rows.tree_state(tree)
            if (stored := self._as_stored.get(key)) is None:
                name = rows.name_of(key)
                self._pending.insert(_ADD_SESSION, session.number, name, session.root, *state)
                if tree is not None:
                    self._pending.insert(_ADD_TREE, tree.number, key.tenant or "", *tree_state)
            else:
                if state != tuple(stored[3:_TREE_STATE_BEGINS]):
                    self._pending.change(_SAVE_SESSION, *state, session.number)
                if tree is not None and tree_state != tuple(stored[_TREE_STATE_BEGINS:]):
                    changed_trees.append((*tree_state, tree.number))
            self._as_stored[key] = (None, None, None, *state, *tree_state)
        for values in changed_trees:
            self._pending.change(_SAVE_TREE, *values)

    def _keep(self, found: Iterable[Row]) -> None:
        for row in found:
            session, tree = rows.heads(*row)
            self._heads[session.key] = (session, tree)
            self._as_stored[session.key] = row
