"""`skill`, with which a model loads a skill's instructions and reads its files."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from greenroom.actors._builtins.backstage import backstage_of
from greenroom.effects._skills import Skill
from greenroom.effects._tools.context import Context
from greenroom.effects._tools.errors import ToolError
from greenroom.kernel import SkillActivated

_FILES_LISTED = 50


def activation_of(skill: Skill, lease_turns: int | None = None) -> SkillActivated:
    """The command that puts a skill to use."""
    instructions = skill.instructions
    if skill.files:
        files = ", ".join(skill.files[:_FILES_LISTED])
        instructions += f"\n\nIts files, which skill(name, file) reads: {files}"
    turns = skill.lease_turns if lease_turns is None else lease_turns
    return SkillActivated(name=skill.name, lease_turns=turns, instructions=instructions)


def skill_function(skills: Sequence[Skill]) -> Callable[..., Awaitable[str]]:
    """The kernel adds the catalogue to its description."""
    by_name = {each.name: each for each in skills}

    async def skill(context: Context[None], name: str, file: str | None = None) -> str:
        """Load a skill before a task that it fits, or read a `file` of one. The skills are:"""
        backstage = backstage_of(context)
        offered = [each.name for each in backstage.kernel.skills if each.name in by_name]
        if name not in offered:
            text = f"There is no skill named {name[:64]!r}. The skills are: {', '.join(offered)}."
            raise ToolError(text, nothing_happened=True)
        if file:
            return await backstage.services.host.call_blocking(partial(by_name[name].read, file))
        backstage.command = activation_of(by_name[name])
        return f"The skill is loaded. Follow it: it is in your instructions, as [skill:{name}]."

    return skill
