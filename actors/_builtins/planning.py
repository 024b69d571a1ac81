"""`update_plan`."""

from greenroom.actors._builtins.backstage import backstage_of
from greenroom.effects._tools.context import Context
from greenroom.effects._tools.errors import ToolError
from greenroom.kernel import Task, UpdateTask


async def update_plan(
    context: Context[None],
    plan: list[str] | None = None,
    current_step: int | None = None,
    progress: str | None = None,
    blocked_on: list[str] | None = None,
) -> str:
    """Keep your plan, which you are shown at every step. What you leave out stays as it is.

    Args:
        plan: The steps, in order.
        current_step: The step that you are on, counted from 1.
        progress: What is done so far.
        blocked_on: What you are waiting for.
    """
    try:
        update = Task(
            plan=plan,
            current_step=current_step,
            progress=progress,
            blocked_on=blocked_on,
        )
    except ValueError as error:
        raise ToolError(str(error), nothing_happened=True) from None
    backstage_of(context).command = UpdateTask(update=update)
    return "The plan is updated."
