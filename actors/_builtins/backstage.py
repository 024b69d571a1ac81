"""What a built-in tool may reach that no other may."""

from typing import TYPE_CHECKING, Any

from attrs import define

from greenroom.effects._tools.context import Context
from greenroom.effects._tools.errors import ToolError
from greenroom.kernel import Command, Kernel

if TYPE_CHECKING:
    from greenroom.actors._runs.jobs import Job
    from greenroom.actors._runs.live import LiveRun
    from greenroom.actors._sessions.services import Services


@define(kw_only=True, eq=False)
class Backstage:
    """Of one call. Never step the `kernel`: leave a `command`, which goes with the result."""

    run: "LiveRun"
    job: "Job"
    services: "Services"
    kernel: Kernel
    command: Command | None = None
    is_secret: bool = False
    """Whether the result repeats something that must stay out of events and traces."""


def backstage_of(context: Context[Any]) -> Backstage:
    """That of the call which `context` describes."""
    if not isinstance(context._backstage, Backstage):
        raise ToolError("This tool works only in an agent's run.", nothing_happened=True)
    return context._backstage
