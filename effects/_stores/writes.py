"""What can be written. Each write is atomic, and repeating one that has landed succeeds.

A write with a `lease` is refused with `LeaseLost` unless that is the lease on its tree, even
if it is a repeat.
"""

from attrs import frozen

from greenroom.effects._idempotency.records import BeginKey, EndKey
from greenroom.effects._ledger.entries import LedgerEntry
from greenroom.effects._stores.budgets import BudgetKey, Charge
from greenroom.effects._stores.records import Doubt, Lease, Letter, Record, RunRequest, SessionKey
from greenroom.kernel import ApprovalResult, CancelReason, Checkpoint, Message, RunResult
from greenroom.kernel._memory.records import MemoryRecord, MemoryScope
from greenroom.kernel._values.packing import packed


@frozen(kw_only=True)
class Heartbeat:
    """Keep all the leases of `owner` for `lease_ms` more, by the store's own clock."""

    owner: str
    process: str
    lease_ms: int


@frozen(kw_only=True)
class Evict:
    """Forget an owner, and make each of its trees due at once.

    With `only_if_expired`, a heartbeat that has come meanwhile saves it.
    """

    owner: str
    only_if_expired: bool = False


@packed
@frozen
class Acquire:
    """Take a tree that has no other owner, and that has had none since the epoch before `lease`.

    So what the taker read at that epoch is still true. It counts as a `heartbeat`.
    """

    lease: Lease
    heartbeat: Heartbeat


@packed
@frozen(kw_only=True)
class Release:
    """Give a tree up, to be due at `due_ms`: or at once, if it has had more than `inputs_seen`.

    It does nothing if the lease is gone already.
    """

    lease: Lease
    inputs_seen: int
    due_ms: int = 0


@packed
@frozen
class Submit:
    """Queue a run. Refused with `DuplicateKey` if another of its session has its key.

    Without a `lease` it is an input from outside, which makes its tree due.
    """

    run: RunRequest
    lease: Lease | None = None


@frozen(kw_only=True)
class Withdraw:
    """End a run that never began, unless it has ended. A `quiet` write adds nothing to the feed."""

    run: RunRequest
    lease: Lease
    result: RunResult
    at_ms: int
    quiet: bool = False


@frozen(kw_only=True)
class Decide:
    """Put a decision in a tree's inbox, and close the request to all other decisions.

    Refused with `ApprovalClosed` unless the request is open or was closed with this `token`.
    """

    approval_id: str
    token: str
    answer: ApprovalResult


@frozen
class Cancel:
    """Put the cancel of a run in its tree's inbox, unless the run has ended or has one there."""

    run_id: str
    reason: CancelReason


@frozen(kw_only=True)
class Settle:
    """Close a doubt: add `entry` to its session's ledger, end its key, and leave its root a `note`.

    Refused with `NotInDoubt` unless the doubt is open or was closed with this `token`.
    """

    doubt_id: str
    token: str
    entry: LedgerEntry
    key_end: EndKey
    note: Message


@frozen(kw_only=True)
class Post:
    """Put a letter in the inbox of a root session, which is made for `agent` if it is new.

    It is an input from outside, which makes the tree due if it has an unfinished run. It does
    nothing if the letter's key has been used, and else is refused with `InboxFull` if 256 letters
    wait there. The session of a sub-agent refuses it with `LeaseLost`.
    """

    root: SessionKey
    agent: str
    letter: Letter
    at_ms: int


@packed
@frozen(kw_only=True)
class Intend:
    """Say that a tool call is about to start, with its ledger `entry` and the `claim` of its key.

    `after_seq` is the session's last step. Refused with `KeyTaken`, and then nothing is written.
    If its own lease has added steps since, it is a repeat and writes nothing; but it is still
    refused unless its `claim` holds the key.
    """

    session: SessionKey
    lease: Lease
    after_seq: int
    intent_id: str
    entry: LedgerEntry
    claim: BeginKey | None = None


@packed
@frozen(kw_only=True)
class Append:
    """Add steps to a journal, directly after step `after_seq`, or be refused with `LeaseLost`.

    Their observations also add messages, open and close approvals, consume letters and end runs.
    `message_count` is the length of history after the last step. `entries`, `key_ends` and `doubts`
    are the outcomes of the tool calls that these steps closed, and `letters` the keys of the
    commands that they took in. A `quiet` write adds nothing to the feed.

    `charge` is added to what its budget has spent. If there is a run with the `asked_run_id` of a
    doubt, the doubt is not kept, and that run gets a cancel as from `Cancel`.
    """

    session: SessionKey
    lease: Lease
    after_seq: int
    records: tuple[Record, ...]
    message_count: int
    checkpoint: Checkpoint | None = None
    entries: tuple[LedgerEntry, ...] = ()
    key_ends: tuple[EndKey, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    letters: tuple[str, ...] = ()
    charge: Charge | None = None
    quiet: bool = False


@frozen
class Erase:
    """Remove a tree for good. Its completed idempotency keys stay, without their results.

    It does nothing if there is no such tree. With `inputs_seen`, it is refused with `LeaseLost` if
    the tree has had more, so that it takes no acknowledged input with it.
    """

    lease: Lease
    inputs_seen: int | None = None


@frozen(kw_only=True)
class Subscribe:
    """Have a root session listen to a topic of its tenant. It is made and refused as by `Post`.

    A session that listens already keeps its place, and takes this `agent`.
    """

    session: SessionKey
    agent: str
    topic: str
    at_ms: int = 0


@frozen(kw_only=True)
class Unsubscribe:
    """End a subscription, if there is one."""

    session: SessionKey
    topic: str


@frozen
class Remember:
    """Save a memory as `MemoryBank.save` does, or be refused with `MemoryConflict`."""

    record: MemoryRecord


@frozen(kw_only=True)
class NoteRecalled:
    """Count a recall of these memories, unless their scope has had this `token` within a week."""

    scope: MemoryScope
    ids: tuple[str, ...]
    at_ms: int
    token: str


@frozen
class Forget:
    """Remove a memory, if it is there."""

    scope: MemoryScope
    id: str


@frozen(kw_only=True)
class Fund:
    """Replace the limits of a budget, which is made if it is new, unless `token` has been used.

    One that `adds` raises the limits that the budget has. What is spent stays as it is. No
    limit, and nothing that is spent, rises above 10**18.
    """

    budget: BudgetKey
    token: str
    nanos: int | None = None
    tokens: int | None = None
    adds: bool = False


Write = (
    Heartbeat
    | Evict
    | Acquire
    | Release
    | Submit
    | Withdraw
    | Decide
    | Cancel
    | Settle
    | Post
    | Intend
    | Append
    | Erase
    | BeginKey
    | EndKey
    | Subscribe
    | Unsubscribe
    | Remember
    | NoteRecalled
    | Forget
    | Fund
)
