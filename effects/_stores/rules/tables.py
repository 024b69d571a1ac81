"""What the rules of writing need of a store. These only keep things, and decide nothing."""

from collections.abc import Sequence
from typing import Protocol

from greenroom.effects._idempotency.records import BeginKey, Claim, EndKey, Key
from greenroom.effects._ledger.entries import LedgerEntry
from greenroom.effects._stores.records import (
    Doubt,
    Letter,
    OpenApproval,
    OpenDoubt,
    Owner,
    Record,
    RunRequest,
    SessionKey,
    StoredRun,
)
from greenroom.effects._stores.rules.budgets import Purses
from greenroom.effects._stores.rules.heads import SessionHead, TreeHead
from greenroom.effects._stores.rules.memories import Shelves
from greenroom.effects._stores.writes import Heartbeat
from greenroom.kernel import Checkpoint, RequestApproval, RunResult


class Tables(Protocol):
    """Each method sees all that was done before it. A head is kept as it is left."""

    @property
    def shelves(self) -> Shelves:
        """Its long-term memories."""

    @property
    def purses(self) -> Purses:
        """Its shared budgets."""

    def next_number(self) -> int:
        """Move the store's clock on."""

    def session(self, key: SessionKey) -> SessionHead | None:
        """The head of a session, if it exists."""

    def tree(self, root: SessionKey) -> TreeHead | None:
        """The head of a tree, if it exists."""

    def add_session(self, session: SessionHead, tree: TreeHead | None) -> None:
        """Add a session, and for a root its tree."""

    def erase(self, tree: TreeHead) -> None:
        """Remove all that belongs to a tree."""

    def owner(self, owner_id: str) -> Owner | None:
        """An owner, if it is known."""

    def note_heartbeat(self, heartbeat: Heartbeat) -> None:
        """Add an owner, or put its expiry off."""

    def remove_owner(self, owner_id: str) -> Sequence[TreeHead]:
        """Forget an owner, and give the trees that name it."""

    def run(self, run_id: str) -> StoredRun | None:
        """A run, if it exists."""

    def has_run_with_key(self, session: SessionHead, key: str) -> bool:
        """Whether a run of the session has this key."""

    def add_run(self, number: int, session: SessionHead, run: RunRequest) -> None:
        """Add a run."""

    def end_run(self, run_id: str, result: RunResult) -> None:
        """Give a run its result."""

    def add_record(self, session: SessionHead, record: Record) -> None:
        """Add a step to the journal, with its messages."""

    def set_checkpoint(self, session: SessionHead, checkpoint: Checkpoint) -> None:
        """Replace the session's checkpoint."""

    def extend_ledger(self, session: SessionHead, entries: Sequence[LedgerEntry]) -> None:
        """Add entries to the session's chain."""

    def add_approval(
        self, number: int, session: SessionHead, run_id: str, request: RequestApproval
    ) -> None:
        """Open a request."""

    def approval(self, approval_id: str) -> OpenApproval | None:
        """An open request."""

    def remove_approval(self, approval_id: str) -> None:
        """Close a request, if it is open."""

    def add_doubt(self, number: int, session: SessionHead, doubt: Doubt) -> None:
        """Open a doubt."""

    def take_doubt(self, doubt_id: str) -> OpenDoubt | None:
        """Close a doubt and give it, if it is open."""

    def add_notice(
        self,
        number: int,
        session: SessionHead,
        run_id: str,
        at_ms: int,
        subject: RequestApproval | Doubt | RunResult,
    ) -> None:
        """Add to the feed."""

    def letter_token(self, key: str) -> str | None:
        """The token of the write that added a letter, consumed or not."""

    def letters_waiting(self, tree: int) -> int:
        """How many letters are in the inbox of the tree with this number."""

    def add_letter(self, number: int, tree: TreeHead, letter: Letter, token: str) -> None:
        """Put a letter in a tree's inbox."""

    def consume_letter(self, tree: int, key: str) -> None:
        """Take a letter out of the inbox of the tree with this number, if it is there."""

    def set_subscription(self, number: int, tree: TreeHead, topic: str, agent: str) -> None:
        """Add a subscription, or give the one that is there this `agent`."""

    def remove_subscription(self, tree: TreeHead, topic: str) -> None:
        """End a subscription, if it is there."""

    def claim_on(self, key: Key, now_ms: int) -> Claim | None:
        """The live claim on a key."""

    def begin_key(self, write: BeginKey, tree: int | None) -> None:
        """Claim a key for a call of the tree with this number. Raises `KeyTaken`."""

    def end_key(self, write: EndKey) -> None:
        """End a claim."""
