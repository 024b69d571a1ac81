"""The little that a write must know of a session and of its tree. Writes change these in place."""

from attrs import Factory, define

from greenroom.effects._stores.records import Lease, Listing, SessionKey, Tree


@define(kw_only=True, eq=False)
class SessionHead:
    """`root` is the number of its tree. `intents` gives the epoch of each open call's intent."""

    key: SessionKey
    number: int
    root: int
    epoch: int = 0
    """That of the lease under which its last step was written."""
    step_seq: int = 0
    observation_count: int = 0
    message_count: int = 0
    updated_ms: int = 0
    intents: dict[str, int] = Factory(dict)
    ledger_length: int = 0
    ledger_head: str | None = None


@define(kw_only=True, eq=False)
class TreeHead:
    """The fields of a `Tree`, with the agent of each unfinished root run in `queue`, by its id."""

    root: SessionKey
    number: int
    epoch: int = 0
    owner: str | None = None
    inputs: int = 0
    due_ms: int | None = None
    change: int = 0
    queue: dict[str, str] = Factory(dict)
    latest_agent: str = ""

    @property
    def agent(self) -> str | None:
        """That of its oldest unfinished run."""
        return next(iter(self.queue.values()), None)

    def is_held_by(self, lease: Lease) -> bool:
        """Whether `lease` is the one in force."""
        return self.epoch == lease.epoch and self.owner == lease.owner

    def listing(self, root: SessionHead) -> Listing:
        """It as it stands, with what a list shows of its `root`."""
        return Listing(
            tree=self.snapshot(),
            agent=self.latest_agent,
            message_count=root.message_count,
            updated_ms=root.updated_ms,
        )

    def snapshot(self) -> Tree:
        """It as it stands."""
        return Tree(
            root=self.root,
            number=self.number,
            epoch=self.epoch,
            owner=self.owner,
            inputs=self.inputs,
            agent=self.agent,
            due_ms=self.due_ms,
            change=self.change,
        )
