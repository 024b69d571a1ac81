"""The sessions and runs of a tree: who started whom, what each has used and what it awaits."""

from collections.abc import Iterator

from attrs import Factory, define, frozen

from greenroom._inspector.reading.glance import Glance
from greenroom.actors._runtime.core import Core
from greenroom.actors._sessions.recovery import Recovered, recover
from greenroom.effects._stores.errors import StoreError, StoreUnavailable
from greenroom.effects._stores.records import RunRequest, SessionKey
from greenroom.kernel import CancelOperation, Effect, RunResult, Usage
from greenroom.kernel._values.budgets import ONE_SUB_AGENT


@frozen(kw_only=True)
class RunState:
    """`usage` covers its descendants, and is what it has used so far if it has no `result`."""

    request: RunRequest
    result: RunResult | None
    usage: Usage
    pending: tuple[Effect, ...]
    is_cancelling: bool


@define(eq=False, kw_only=True)
class Node:
    """A session. Its `runs` and `children` are oldest first."""

    key: SessionKey
    agent: str
    steps: int
    parent: "Node | None" = None
    runs: list[RunState] = Factory(list)
    children: list["Node"] = Factory(list)

    @property
    def usage(self) -> Usage:
        """That of all its runs."""
        return sum((run.usage for run in self.runs), Usage())

    @property
    def unfinished(self) -> list[RunState]:
        """The run in progress, and then those in its queue."""
        return [run for run in self.runs if run.result is None]

    def with_descendants(self) -> Iterator["Node"]:
        """Itself first, and each parent before its children."""
        stack = [self]
        while stack:
            yield (node := stack.pop())
            stack += reversed(node.children)

    def with_ancestors(self) -> Iterator["Node"]:
        """From itself up to the root."""
        node: Node | None = self
        while node is not None:
            yield node
            node = node.parent


@frozen(kw_only=True)
class Family:
    """A tree. `fault` says why its runs in progress could not be read, if they could not."""

    glance: Glance
    root: Node
    by_id: dict[str, Node]
    fault: str | None


async def read_family(core: Core, glance: Glance) -> Family:
    """The tree that was glanced at."""
    live, cancelling, fault = {}, set(), None
    if glance.info.state not in ("finished", "incomplete"):
        try:
            recovered = await recover(glance.root, core.services)
        except StoreUnavailable:
            raise
        except StoreError as error:
            fault = str(error)
        else:
            live = {each.log.kernel.run_id: each for each in _flattened(recovered)}
            letters = recovered.inbox.letters
            cancelling = {x.run_id for x in letters if isinstance(x.event, CancelOperation)}

    steps = {member.session: member.step_seq for member in glance.members}
    root = Node(key=glance.root, agent=glance.info.agent or "", steps=steps.get(glance.root, 0))
    by_id = {root.key.id: root}
    by_run: dict[str | None, Node] = {}
    for stored in await core.services.store.runs(glance.root):
        run, result = stored.request, stored.result
        if (node := by_id.get(run.session.id)) is None:
            parent = by_run.get(run.parent_id, root)
            node = by_id[run.session.id] = Node(
                key=run.session, agent=run.path[-1], steps=steps.get(run.session, 0), parent=parent
            )
            parent.children.append(node)
        by_run[run.id] = node
        progress = None if result else live.get(run.id)
        state = RunState(
            request=run,
            result=result,
            usage=_usage(result or progress),
            pending=tuple(progress.log.kernel.pending.values()) if progress else (),
            is_cancelling=run.id in cancelling,
        )
        node.runs.append(state)
    return Family(glance=glance, root=root, by_id=by_id, fault=fault)


def _flattened(session: Recovered) -> Iterator[Recovered]:
    yield session
    for child in session.children.values():
        if isinstance(child, Recovered):
            yield from _flattened(child)


def _usage(run: Recovered | RunResult | None) -> Usage:
    """A kernel learns of a child's use only when the child has ended."""
    if not isinstance(run, Recovered):
        return run.usage if run else Usage()
    children = (_usage(child) + ONE_SUB_AGENT for child in run.children.values())
    return sum(children, run.log.kernel.usage)
