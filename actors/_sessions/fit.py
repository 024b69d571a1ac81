"""Whether the calls that a tree left open can go on with its agents as they are now."""

from collections.abc import Collection

from greenroom.actors._agents.roles import Role
from greenroom.actors._errors import AgentChanged
from greenroom.actors._sessions.recovery import Recovered
from greenroom.effects._stores.records import Letter
from greenroom.effects._tools.faults import InvalidArguments
from greenroom.kernel import ApprovalResult, ExecuteTool, Kernel, RequestApproval, SpawnChild
from greenroom.kernel._values.tools import tool_named


def check_fit(
    role: Role, session: Recovered, letters: Collection[Letter], cancelled: Collection[str]
) -> None:
    """Raise `AgentChanged` rather than let a call fail that the right code could still make."""
    kernel = session.log.kernel
    if kernel.run_id is None or kernel.run_id in cancelled:
        return
    role = role.speaking(kernel.config.speaker)
    overruled = _denied_or_edited(letters, kernel.run_id)
    if change := _change_in_workflow(role, kernel):
        raise _misfit(session, change)
    for effect in kernel.pending.values():
        if effect.id in session.started or effect.id in overruled:
            continue
        change = None
        if isinstance(effect, SpawnChild):
            change = _change_in_child(role, effect, session, letters, cancelled)
        elif isinstance(effect, ExecuteTool | RequestApproval):
            change = _change_in_tool(role, effect, session)
        if change is not None:
            raise _misfit(session, change)


def _misfit(session: Recovered, change: str) -> AgentChanged:
    return AgentChanged(
        f"Session {str(session.log.lease.root)!r} cannot go on, because {change}. Nothing "
        "is lost: resume it with the agent as it was, deny the call if it awaits approval, "
        f"or cancel run {session.log.kernel.run_id!r}."
    )


def _change_in_workflow(role: Role, kernel: Kernel) -> str | None:
    """A run keeps the graph that it began with, but its agents and functions are today's."""
    plan = role.plan
    if (plan is not None) != bool(kernel.workflow_size):
        return f"{role.name!r} is {'now' if plan else 'no longer'} a workflow"
    missing = kernel.workflow_needs - role.children.keys()
    lost = sorted(name for name in missing if plan is None or not plan.has_function(name))
    return f"workflow {role.name!r} no longer has {lost[0]!r}" if lost else None


def _denied_or_edited(letters: Collection[Letter], run_id: str) -> set[str]:
    decisions = (letter.event for letter in letters if letter.run_id == run_id)
    return {
        each.effect_id
        for each in decisions
        if isinstance(each, ApprovalResult) and (not each.approved or each.arguments_json)
    }


def _change_in_child(
    role: Role,
    spawn: SpawnChild,
    session: Recovered,
    letters: Collection[Letter],
    cancelled: Collection[str],
) -> str | None:
    child, name = session.children.get(spawn.id), spawn.call.name
    is_running = isinstance(child, Recovered) and child.runs[0].id not in cancelled
    if name not in role.children:
        is_needed = child is None or is_running
        return f"agent {role.name!r} no longer has the sub-agent {name!r}" if is_needed else None
    if isinstance(child, Recovered):
        check_fit(role.children[name], child, letters, cancelled)
    return None


def _change_in_tool(
    role: Role, effect: ExecuteTool | RequestApproval, session: Recovered
) -> str | None:
    name, tool = effect.call.name, role.tool(effect.call.name)
    if tool is None:
        if any(spec.name == name for spec in role.specs):
            return None  # It is another agent.
        # A server's tools are not known until it is asked.
        return None if role.servers else f"agent {role.name!r} no longer has the tool {name!r}"
    proposed = effect.effect if isinstance(effect, ExecuteTool) else effect.question.effect
    # A tool that the kernel offers by itself is not among these, and no agent can change it.
    before = tool_named(name, session.log.kernel.config.tools)
    if proposed is not None or before is None or before.schema_json == tool.spec.schema_json:
        return None  # Arguments that never fitted are the model's mistake, and it will be told.
    try:
        tool.parse(effect.call.arguments_json)
    except InvalidArguments as error:
        faults = "; ".join(str(error).splitlines())
        return f"the arguments of a pending call no longer fit the tool {name!r} ({faults})"
    return None
