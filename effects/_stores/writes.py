"""What can be written. Each write is atomic, and repeating one that has landed succeeds."""

from attrs import frozen

from greenroom.effects._idempotency.records import BeginKey, EndKey
from greenroom.effects._ledger.entries import LedgerEntry
from greenroom.effects._stores.records import Lease, Record, RunRequest, SessionKey
from greenroom.kernel import ApprovalResult, Checkpoint, RunResult


@frozen
class Submit:
    """Put a run in its session's inbox. Refused with `DuplicateKey` if another has its key."""

    run: RunRequest


@frozen
class Withdraw:
    """End a run that never began. It has no effect on one that has ended."""

    run_id: str
    result: RunResult


@frozen(kw_only=True)
class Decide:
    """Put a decision in a session's inbox, and close the request to all other decisions.

    Refused with `ApprovalClosed` unless the request is open or was closed with this `token`.
    """

    approval_id: str
    token: str
    answer: ApprovalResult


@frozen(kw_only=True)
class Intend:
    """Say that a tool call is about to start, with its ledger `entry` and the `claim` of its key.

    Refused with `LeaseLost` to a former owner, and to a new one that has not seen every step:
    `after_seq` is the last that it knows of.
    """

    session: SessionKey
    lease: Lease
    after_seq: int
    intent_id: str
    entry: LedgerEntry
    claim: BeginKey | None = None


@frozen(kw_only=True)
class Append:
    """Add steps to a journal, directly after step `after_seq`, or be refused with `LeaseLost`.

    Their observations also add messages, open and close approvals, consume decisions and end runs.
    `message_count` is the length of history after the last step. `entries` and `key_ends` are the
    outcomes of the tool calls that these steps closed.
    """

    session: SessionKey
    lease: Lease
    after_seq: int
    records: tuple[Record, ...]
    message_count: int
    checkpoint: Checkpoint | None = None
    entries: tuple[LedgerEntry, ...] = ()
    key_ends: tuple[EndKey, ...] = ()


Write = Submit | Withdraw | Decide | Intend | Append | BeginKey | EndKey
