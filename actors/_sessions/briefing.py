"""What a child is told of its parent before its task."""

from greenroom.actors._agents.roles import Role
from greenroom.kernel import AddHistoryMessage, AddSystemMessage, Command, Kernel, Message
from greenroom.kernel._context.summaries import transcribed
from greenroom.kernel._values.children import Inheritance
from greenroom.kernel._values.text import CHARACTERS_PER_TOKEN, clipped

_OPENING = "[The conversation so far, of the agent that you work for]"
_LONGEST_INSTRUCTIONS = 100_000
_SHARE_OF_THE_WINDOW = 0.4


def briefing(inherits: Inheritance, parent: Role, kernel: Kernel, child: Role) -> list[Command]:
    """The conversation comes as text, which any model can read whatever tools it has."""
    if inherits == "none":
        return []
    commands: list[Command] = []
    # The form of the parent's answer is no concern of the child's.
    demand = parent.output.added_to("") if parent.output else ""
    if instructions := kernel.config.instructions.removesuffix(demand).strip():
        text = f"The agent that you work for has these instructions:\n{instructions}"
        commands.append(AddSystemMessage(content=clipped(text, _LONGEST_INSTRUCTIONS)))
    if inherits == "full" and (messages := list(kernel.history)):
        room = int(child.settings.context.budget * _SHARE_OF_THE_WINDOW) * CHARACTERS_PER_TOKEN
        text = f"{_OPENING}\n{transcribed(messages, room)}"
        secret = any(each.secret or any(call.secret for call in each.calls) for each in messages)
        commands.append(
            AddHistoryMessage(message=Message("user", text, code="inherited", secret=secret))
        )
    return commands
