"""What a store holds."""

import hashlib

from attrs import field, frozen

from greenroom.effects._ledger.links import start_hash
from greenroom.kernel import (
    BudgetGrant,
    Checkpoint,
    Event,
    Image,
    Limits,
    Message,
    Observation,
    RequestApproval,
    RunResult,
    ToolCall,
)
from greenroom.kernel._values.packing import packed

NEVER = 2**62
"""When a tree is due that waits for people alone."""


def derived_id(prefix: str, run_id: str, effect_id: str) -> str:
    """A short id for something that an effect makes, the same in every process."""
    digest = hashlib.blake2b(f"{run_id}\n{effect_id}".encode(), digest_size=12)
    return f"{prefix}_{digest.hexdigest()}"


def effect_id_of(run_id: str, call_id: str) -> str:
    """Names a tool call everywhere and for good."""
    return f"{run_id}:{call_id}"


def approval_id_of(run_id: str, effect_id: str) -> str:
    """What an approver names a `RequestApproval` by."""
    return derived_id("approval", run_id, effect_id)


def asked_run_id(effect_id: str) -> str:
    """The id of the run that a call awaits, if that call is a question to another session."""
    return derived_id("run", effect_id, "")


def intent_id(call_id: str, *, of_effect: bool) -> str:
    """A call has one intent for its tool, and one for the effect that the tool may ask for."""
    return f"{call_id}/effect" if of_effect else call_id


@packed
@frozen
class SessionKey:
    """Names a session. Each tenant has ids of its own; None is the operator."""

    tenant: str | None
    id: str

    def visible_to(self, viewer: str | None) -> bool:
        """Whether the tenant `viewer` may see this session. The operator sees all."""
        return viewer is None or viewer == self.tenant

    @property
    def ledger_start(self) -> str:
        """Where its chain begins. No other session's chain can be passed off as its own."""
        return start_hash("SESSION", "/" + derived_id("session", self.tenant or "", self.id), ())

    def __str__(self) -> str:
        return self.id if self.tenant is None else f"{self.tenant}/{self.id}"


@packed
@frozen
class Lease:
    """The right of the runtime `owner` to write the tree of `root`. Each has a higher `epoch`."""

    root: SessionKey
    epoch: int
    owner: str


@frozen(kw_only=True)
class Owner:
    """A runtime that holds or seeks leases. They have `expired` if its heartbeat is late."""

    id: str
    process: str
    expired: bool = False


@packed
@frozen(kw_only=True)
class Tree:
    """Where a root session and its descendants stand. It is the unit of leasing.

    `agent` is that of its oldest unfinished run, and `due_ms` when it next needs an owner; both
    are None if it has no such run. `inputs` counts what others have sent it. `number` tells it
    from an erased tree of the same name, and `change` is the store's clock at its last change.
    """

    root: SessionKey
    number: int = 0
    epoch: int = 0
    owner: str | None = None
    inputs: int = 0
    agent: str | None = None
    due_ms: int | None = None
    change: int = 0


@frozen(kw_only=True)
class Envelope:
    """Marks a run as a message, from the root session `sender` of its tenant or from the host.

    It ends a chain of so many `hops`. `asker` is the id of the run that waits for it, if one does.
    """

    sender: str | None
    hops: int
    asker: str | None = None


@packed
@frozen(kw_only=True)
class RunRequest:
    """A run as it was asked for. `path` names the agents from the root down to this run's.

    If it `interrupts`, the runs ahead of it are cancelled, whether or not their endings are stored.
    The `budget` of a root run names the shared budget on which its whole tree draws.
    `traceparent` is its caller's span, under which any runtime that takes it up traces it.
    """

    id: str
    session: SessionKey
    root: SessionKey
    path: tuple[str, ...]
    prompt: str
    limits: Limits
    created_ms: int
    timeout: float | None = None
    metadata_json: str = "{}"
    key: str | None = None
    parent_id: str | None = None
    interrupts: bool = False
    images: tuple[Image, ...] = ()
    dry_run: bool = False
    criteria: tuple[str, ...] = ()
    grant: BudgetGrant | None = None
    wakes: bool = False
    budget: str | None = None
    envelope: Envelope | None = None
    traceparent: str | None = None

    @property
    def deadline(self) -> float | None:
        """When its timeout runs out, in seconds since the epoch."""
        return None if self.timeout is None else self.created_ms / 1000 + self.timeout


@packed
@frozen
class StoredRun:
    """A run, with its result once it has ended."""

    request: RunRequest
    result: RunResult | None = None


@frozen
class OpenApproval:
    """A request that nobody has answered, and the run that waits for it. A later one has a
    higher `number`.
    """

    run: RunRequest
    request: RequestApproval
    number: int = field(default=0, eq=False)

    @property
    def id(self) -> str:
        """What an approver names it by."""
        return approval_id_of(self.run.id, self.request.id)


@packed
@frozen(kw_only=True)
class Record:
    """One step of the journal. A session numbers its observations, and these start at `first`."""

    step_seq: int
    run_id: str
    at_ms: int
    event: Event
    observations: tuple[Observation, ...]
    first: int


@frozen(kw_only=True)
class Doubt:
    """A `call` that had started and has no known outcome. `id` is its effect id."""

    id: str
    run_id: str
    call: ToolCall
    capability: str
    code: str
    at_ms: int


@frozen
class OpenDoubt:
    """A call in doubt that nobody has settled, and the run that made it."""

    run: RunRequest
    doubt: Doubt


@packed
@frozen(kw_only=True)
class Notice:
    """An entry of the feed: a request for approval, a call in doubt, or the end of a root run."""

    number: int
    at_ms: int
    run: RunRequest
    subject: RequestApproval | Doubt | RunResult


@frozen(kw_only=True)
class Letter:
    """An input from outside: a decision or a cancel for the run `run_id`, or a note for the root.

    One that was posted is a command for the root, and its `run_id` is empty. Its `key` is unique
    in the store.
    """

    key: str
    run_id: str
    event: Event


@packed
@frozen(kw_only=True)
class Inbox:
    """A session's unfinished `runs` and a root's `letters` not yet journaled, oldest first."""

    tree: Tree
    runs: tuple[RunRequest, ...] = ()
    letters: tuple[Letter, ...] = ()


@packed
@frozen(kw_only=True)
class StoredSession:
    """All that it takes to bring a session back.

    `messages` are those at the `spans` of the checkpoint, and `tail` the records after it.
    `intents` are those of the calls that have no result yet.
    """

    inbox: Inbox
    checkpoint: Checkpoint | None = None
    messages: tuple[Message, ...] = ()
    tail: tuple[Record, ...] = ()
    observation_count: int = 0
    intents: frozenset[str] = frozenset()


@frozen(kw_only=True)
class Listing:
    """A root session in a list. `agent` is that of its latest run, or else of its first post."""

    tree: Tree
    agent: str
    message_count: int
    updated_ms: int


@frozen(kw_only=True)
class Subscription:
    """A root `session` of `agent` that listens to a `topic`. A later one has a higher `number`."""

    number: int
    session: SessionKey
    agent: str
    topic: str
