"""What a person who looks through a store asks for, and gets."""

from typing import Literal, TypeAlias

from attrs import frozen

from greenroom.effects._stores.records import NEVER, OpenApproval, OpenDoubt, SessionKey, Tree

TreeState: TypeAlias = Literal["finished", "running", "waiting", "stopped"]


def state_of(tree: Tree, alive: frozenset[str], now_ms: int) -> TreeState:
    """Where a tree stands, given the ids of the owners that are `alive`."""
    if tree.agent is None:
        return "finished"
    if tree.owner is not None:
        return "running" if tree.owner in alive else "stopped"
    return "waiting" if (tree.due_ms or 0) > now_ms else "stopped"


@frozen(kw_only=True)
class SessionQuery:
    """The root sessions whose `tree.number` is below `before`, and whose id contains `text`.

    With a `state`, only those that are in it at `now_ms`, while these owners are `alive`.
    """

    before: int = NEVER
    text: str = ""
    state: TreeState | None = None
    alive: frozenset[str] = frozenset()
    now_ms: int = 0

    def matches(self, tree: Tree) -> bool:
        """Whether it asks for this tree."""
        return (
            tree.number < self.before
            and self.text in tree.root.id
            and self.state in (None, state_of(tree, self.alive, self.now_ms))
        )


@frozen(kw_only=True)
class Member:
    """A session of a tree, and how much of it is stored."""

    session: SessionKey
    step_seq: int
    observation_count: int
    ledger_length: int


@frozen(kw_only=True)
class Outline:
    """The sessions of one tree, its open requests and its calls in doubt, each oldest first."""

    members: tuple[Member, ...] = ()
    approvals: tuple[OpenApproval, ...] = ()
    doubts: tuple[OpenDoubt, ...] = ()
