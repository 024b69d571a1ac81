"""Which tools a model is offered. No other tool runs."""

from operator import attrgetter

from attrs import evolve

from greenroom.kernel._context.shortening import READ_RESULT
from greenroom.kernel._governance.capabilities import SkillSpec, key_of
from greenroom.kernel._loop.state import State
from greenroom.kernel._values.text import one_line
from greenroom.kernel._values.tools import ToolSpec, tool_named

SKILL_TOOL = "skill"
PACE = ToolSpec(
    name="pace",
    description="End this round, and say what follows: continue at once, sleep first, or stop.",
    schema_json='{"type":"object","properties":{"next":{"enum":["continue","sleep","stop"],'
    '"type":"string"},"reason":{"type":"string"},"delay_ms":{"type":"integer"}},'
    '"required":["next","reason"]}',
    meta=True,
)

_is_mounted_at_first = attrgetter("mounted")


def offered(state: State) -> tuple[ToolSpec, ...]:
    """The mounted tools that the active skills need, and then the kernel's own."""
    config = state.config
    tools = config.tools
    if state.mounts or config.loop.milestones or not all(map(_is_mounted_at_first, tools)):
        tools = tuple(tool for tool in _defined(state) if is_mounted(state, tool))
    if config.skills:
        tools = _with_skills(state, tools)
    if state.context.offers_reading and all(tool.name != READ_RESULT.name for tool in tools):
        tools += (READ_RESULT,)
    return tools if config.loop.rounds is None else (*tools, PACE)


def known_tool(state: State, name: str) -> ToolSpec | None:
    """The tool of this name, offered or not."""
    defined = _defined(state) if state.mounts else state.config.tools
    return tool_named(name, defined) or tool_named(name, (READ_RESULT, PACE))


def is_mounted(state: State, tool: ToolSpec) -> bool:
    """The host's latest word on the tool or on what it is part of decides, or else milestones."""
    words = {str(mount.capability): mount for mount in state.mounts}
    own = words.get(key_of(tool))
    # Mounting a server does not bring back a tool of it that was taken away by name.
    if own is not None and (own.pinned or not own.present):
        return own.present
    for key, mount in reversed(words.items()):
        if mount is own or key == tool.part_of:
            return mount.present
    unlocking = [phase for phase in state.config.loop.milestones if tool.name in phase.unlocks]
    if not unlocking:
        return tool.mounted
    passed = state.run.milestones.passed if state.run else ()
    return any(phase.name in passed for phase in unlocking)


def catalogue(state: State) -> list[SkillSpec]:
    """The skills that may be activated."""
    unmounted = {str(mount.capability) for mount in state.mounts if not mount.present}
    return [skill for skill in state.config.skills if f"skill:{skill.name}" not in unmounted]


def _defined(state: State) -> tuple[ToolSpec, ...]:
    added = {mount.tool.name: mount.tool for mount in state.mounts if mount.tool}
    return (*(tool for tool in state.config.tools if tool.name not in added), *added.values())


def _with_skills(state: State, tools: tuple[ToolSpec, ...]) -> tuple[ToolSpec, ...]:
    skills = catalogue(state)
    names = {active.name for active in state.active_skills}
    active = [skill for skill in skills if skill.name in names]
    # A skill that was written for other tools than these says nothing about them.
    ours = {tool.name for tool in _defined(state)}
    if active and all(ours.intersection(skill.allowed_tools) for skill in active):
        needed = {name for skill in active for name in skill.allowed_tools}
        needed.update(state.config.stable_core_tools)
        tools = tuple(tool for tool in tools if tool.meta or tool.name in needed)
    listing = "".join(f"\n- {_entry_for(skill)}" for skill in skills)
    return tuple(
        evolve(tool, description=tool.description + listing) if _lists_skills(tool) else tool
        for tool in tools
        if skills or not _lists_skills(tool)
    )


def _lists_skills(tool: ToolSpec) -> bool:
    return tool.meta and tool.name == SKILL_TOOL


def _entry_for(skill: SkillSpec) -> str:
    use = f" Use when: {skill.when_to_use}" if skill.when_to_use else ""
    return one_line(f"{skill.name}: {skill.description}{use}", 2000)
