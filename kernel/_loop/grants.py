"""Standing grants. Each names one tool, and lasts as long as the session."""

from greenroom.kernel._loop.state import State
from greenroom.kernel._protocol.effects import RequestApproval
from greenroom.kernel._values.permissions import Grant


def standing(state: State, tool: str) -> Grant | None:
    """The grant for a tool, if it has one."""
    return dict(state.grants).get(tool) if state.grants else None


def add(state: State, request: RequestApproval, level: int) -> None:
    """Extend the tool's grant to cover what `request` asked for."""
    tool, effect = request.call.name, request.question.effect
    earlier = standing(state, tool) or Grant()
    risks = [risk for risk in (earlier.risk, effect and effect.risk) if risk]
    grant = Grant(level=max(earlier.level, level), risk=max(risks, default=None))
    state.grants = tuple((dict(state.grants) | {tool: grant}).items())
