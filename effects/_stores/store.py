"""What every store does."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import trio

from greenroom.effects._idempotency.records import Claim, Key
from greenroom.effects._ledger.verifying import StoredChain
from greenroom.effects._stores.records import (
    Lease,
    OpenApproval,
    Record,
    RunRequest,
    SessionKey,
    StoredRun,
    StoredSession,
)
from greenroom.effects._stores.writes import Write
from greenroom.kernel import ApprovalResult, Message


def may_write(lease: Lease, holder: Lease | None) -> bool:
    """Whether `lease` may write a session that was last written under `holder`."""
    return holder is None or lease == holder or lease.epoch > holder.epoch


class Store(ABC):
    """Keeps sessions. Any method may raise `StoreError`; a `viewer` is a tenant, or None for all.

    Only the journal writes. Any task may read, and sees every write that has returned.
    """

    durable: bool
    """Whether what is written outlives the runtime."""

    @abstractmethod
    async def write(self, batch: Sequence[Write]) -> list[Exception | None]:
        """Commit writes together, in order. Gives each one's refusal, or None if it landed."""

    def write_nowait(self, write: Write) -> Exception | None:
        """Commit one write if that takes no waiting, and else raise `trio.WouldBlock`."""
        raise trio.WouldBlock

    @abstractmethod
    async def load(self, session: SessionKey) -> StoredSession:
        """A consistent picture of a session; an empty one if it is new."""

    @abstractmethod
    async def is_idle_at(self, session: SessionKey, step_seq: int) -> bool:
        """Whether that is the session's last step, and it has no unfinished run."""

    @abstractmethod
    async def decisions(self, session: SessionKey) -> list[ApprovalResult]:
        """The decisions that were acknowledged and are not yet journaled, oldest first."""

    @abstractmethod
    async def stored_intents(self, session: SessionKey, intent_ids: Sequence[str]) -> list[str]:
        """Those of `intent_ids` that are stored."""

    @abstractmethod
    async def chain(self, session: SessionKey) -> StoredChain:
        """A session's ledger, unchecked."""

    @abstractmethod
    async def sessions(self) -> list[SessionKey]:
        """Every session, oldest first."""

    @abstractmethod
    async def claim_on(self, key: Key, now_ms: int) -> Claim | None:
        """The live claim on an idempotency key."""

    @abstractmethod
    async def unsettled_keys(self, viewer: str | None) -> list[Claim]:
        """The claims that have not completed, oldest first."""

    @abstractmethod
    async def history(self, session: SessionKey) -> list[Message]:
        """The conversation, without the results of a turn that is still open."""

    @abstractmethod
    async def records(self, run_id: str, *, after: int, limit: int) -> list[Record]:
        """A run's first `limit` records that have an observation numbered above `after`."""

    @abstractmethod
    async def run(self, run_id: str) -> StoredRun | None:
        """The run with this id."""

    @abstractmethod
    async def run_by_key(self, session: SessionKey, key: str) -> StoredRun | None:
        """The session's run with this key."""

    @abstractmethod
    async def unfinished_runs(self, viewer: str | None) -> list[RunRequest]:
        """The runs without a parent that have not ended, oldest first."""

    @abstractmethod
    async def approval(self, approval_id: str) -> OpenApproval | None:
        """The open request with this id."""

    @abstractmethod
    async def approvals(self, viewer: str | None) -> list[OpenApproval]:
        """The open requests, oldest first."""

    @abstractmethod
    async def aclose(self) -> None:
        """Let go of files and connections."""
