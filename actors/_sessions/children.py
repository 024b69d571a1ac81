"""What a parent run makes of a call to a sub-agent."""

import re
from typing import TYPE_CHECKING

from attrs import evolve

from greenroom.actors._agents.descent import Descent
from greenroom.actors._runs.live import LiveRun, LiveRuns
from greenroom.actors._sessions.placement import NO_PLACEMENT
from greenroom.actors._sessions.recovery import Recovered
from greenroom.actors._sessions.services import Services
from greenroom.effects._host import Host
from greenroom.effects._stores.records import RunRequest, SessionKey, derived_id
from greenroom.kernel import (
    Failure,
    FailureKind,
    RunResult,
    SpawnChild,
    SubAgentCompleted,
    Termination,
)
from greenroom.kernel._values.budgets import lowest

if TYPE_CHECKING:
    from greenroom.actors._runs.worktrees import Worktrees

CHILD_SESSION_ID = re.compile(r"child_[0-9a-f]{24}")


def plan_child(parent: LiveRun, spawn: SpawnChild, services: Services) -> RunRequest | RunResult:
    """The child's run, with ids that derive from the effect, or the refusal in place of one."""
    role = parent.role.children.get(spawn.call.name)
    task = spawn.call.arguments.get("task")
    depth = parent.request.limits.depth
    if role is None:
        return _refusal(f"This agent no longer has a sub-agent {spawn.call.name!r}.")
    if role.plan is not None and role.plan.is_open:
        task = spawn.call.arguments_json
        try:
            role.plan.graph_and_input(task)
        except ValueError as error:
            return _refusal(str(error))
    if not isinstance(task, str):
        return _refusal("The arguments are invalid.\ntask: expected a string")
    if depth == 0:
        return _refusal("Sub-agents may not nest any deeper (Limits.depth).")
    if spawn.terms.isolation == "remote":
        if services.placement is None:
            return _refusal(NO_PLACEMENT)
        if any(descent.terms.isolation == "worktree" for descent in parent.descent):
            return _refusal("A remote sub-agent cannot reach the worktree that its parent is in.")
    limits = spawn.terms.limits or role.limits
    request = parent.request
    return RunRequest(
        id=derived_id("run", request.id, spawn.id),
        session=SessionKey(request.session.tenant, derived_id("child", request.id, spawn.id)),
        root=request.root,
        path=(*request.path, role.name),
        prompt=task,
        limits=evolve(limits, depth=lowest(limits.depth, None if depth is None else depth - 1)),
        created_ms=services.host.now_ms(),
        metadata_json=request.metadata_json,
        parent_id=request.id,
        dry_run=request.dry_run,
    )


def live_child(
    parent: LiveRun, spawn: SpawnChild, request: RunRequest, services: Services
) -> LiveRun:
    """The child, made live if it is not."""
    if request.id in parent.children:
        return parent.children[request.id]
    descent, worktrees = _descent(parent, spawn), worktrees_of(parent, spawn, services.host)
    role = worktrees.role if worktrees else descent.role_below(parent.role)
    # Only its parent may find a remote child here. To all others it is where its host has it.
    registry = LiveRuns(None) if is_placed(spawn, services) else services.runs
    child = LiveRun(request, role, parent.caller, registry, parent=parent)
    child.descent, child.worktrees = (*parent.descent, descent), worktrees
    return child


def is_placed(spawn: SpawnChild, services: Services) -> bool:
    """Whether a cluster runs the child. Without one, a stored remote child is cancelled here."""
    return services.placement is not None and spawn.terms.isolation == "remote"


def worktrees_of(parent: LiveRun, spawn: SpawnChild, host: Host) -> "Worktrees | None":
    """Those of a child, whether or not they exist. In a dry run no tool would use them."""
    if spawn.terms.isolation != "worktree" or parent.request.dry_run:
        return None
    from greenroom.actors._runs.worktrees import Worktrees

    role = _descent(parent, spawn).role_below(parent.role)
    return Worktrees(role, derived_id("run", parent.request.id, spawn.id), host)


def _descent(parent: LiveRun, spawn: SpawnChild) -> Descent:
    return Descent(parent.role.settings.speaker, spawn.call.name, spawn.terms)


def attach_children(parent: LiveRun, session: Recovered, services: Services) -> None:
    """Make a whole recovered tree live at once, so that no decision or cancel can miss a child."""
    parent.cast_speaker(session.log.kernel.config.speaker)
    for effect_id, child in session.children.items():
        if isinstance(child, Recovered):
            spawn = session.log.kernel.pending[effect_id]
            assert isinstance(spawn, SpawnChild)
            live = live_child(parent, spawn, child.runs[0], services)
            if not is_placed(spawn, services):
                attach_children(live, child, services)


def completion(
    parent: LiveRun, effect_id: str, result: RunResult, *, started: bool = True
) -> SubAgentCompleted:
    """A child's result as its parent's answer, no longer than a tool's."""
    outlet = parent.role.rules.outlet.for_results
    text, patch = outlet.text(result.text), outlet.text(result.patch)
    # A workflow needs the values of one that is its node, and whether they are quarantined.
    nodes = tuple(node for node in result.nodes if node.final) if parent.role.plan else ()
    result = evolve(result, text=text, patch=patch, nodes=nodes)
    return SubAgentCompleted(effect_id=effect_id, result=result, started=started)


def _refusal(message: str) -> RunResult:
    failure = Failure(FailureKind.BAD_REQUEST, message)
    return RunResult(termination=Termination.ERROR, failure=failure)
