"""Which built-in tools an agent's options give it."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from attrs import evolve

from greenroom.effects._memory.option import Memory
from greenroom.effects._skills import Skill
from greenroom.effects._tools.contract import Tool, tool
from greenroom.effects._tools.terms import Annotations


def builtin_tools(
    *, plan: bool, skills: Sequence[Skill], memory: Memory | None, search: Callable[..., Any] | None
) -> list[Tool]:
    """In the order of their names."""
    if not (plan or skills or memory or search):
        return []
    # They bring the whole kernel with them, which defining a plain agent can do without.
    from greenroom.actors._builtins import planning, remembering, searching
    from greenroom.actors._builtins.skills import skill_function

    tools = []
    if search is not None:
        tools.append(_meta(searching.knowledge_function(search), part_of="knowledge:knowledge"))
    if memory is not None:
        tools.append(_meta(remembering.memory, part_of="memory:memory"))
    if memory is not None and memory.writable:
        tools.append(_meta(remembering.remember, part_of="memory:memory", read_only=False))
    if skills:
        tools.append(_meta(skill_function(skills)))
    if plan:
        tools.append(_meta(planning.update_plan))
    return tools


@cache
def read_result_tool() -> Tool:
    """Every agent has it. The kernel offers it once there is something to read."""
    from greenroom.actors._builtins.reading import read_result

    return _meta(read_result)


def _meta(function: Callable[..., Any], *, part_of: str = "", read_only: bool = True) -> Tool:
    made = tool(function, repeatable=True, annotations=Annotations(read_only=read_only))
    return evolve(made, spec=evolve(made.spec, meta=True, part_of=part_of))
