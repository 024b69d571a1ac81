"""What a tracer is told of the runs. With none installed, a run's `trace` is None."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Protocol, TypeAlias

from greenroom.effects._admission.results import CallResult
from greenroom.effects._models.connections import Connections
from greenroom.effects._models.model import Model, ModelRequest
from greenroom.kernel import Effect, Event, Reply, RunResult, Step, ToolCall

if TYPE_CHECKING:
    from greenroom.actors._runs.live import LiveRun

Show: TypeAlias = Callable[[str], None]
AskModel: TypeAlias = Callable[[Model, ModelRequest, Show, Connections], Awaitable[Reply]]


class RunTrace(Protocol):
    """Follows one run for as long as it is live here. It raises nothing of its own."""

    def note_step(self, event: Event, step: Step) -> None:
        """The kernel has taken an event. The step's effects are noted next."""

    def note_effect(self, effect: Effect) -> None:
        """An effect is new, or was left pending by an earlier life."""

    def enter_job(self, effect_id: str) -> None:
        """The calling task is this effect's job, and its context variables are its own."""

    async def ask_model(
        self, ask: AskModel, model: Model, request: ModelRequest, show: Show, over: Connections
    ) -> Reply:
        """Make one attempt at a model call, through `ask`."""

    def end(self, ending: RunResult | Exception) -> None:
        """The run has ended, or is given up. Only the first call counts."""


class Tracer(Protocol):
    """It raises nothing of its own."""

    def traceparent(self) -> str | None:
        """The caller's current span, in a form that can be stored."""

    def continuing(self, headers: Mapping[str, str]) -> AbstractContextManager[None]:
        """A block within the span that a request names, unless another is current."""

    def follow(self, run: "LiveRun") -> RunTrace | None:
        """Begin the trace of a run that has just become live."""

    async def serve_call(
        self,
        perform: Callable[[], Awaitable[CallResult]],
        call: ToolCall,
        tenant: str | None,
        redact: Callable[[str], str],
    ) -> CallResult:
        """Perform a remote caller's call to a tool, which is in no run."""


installed: Tracer | None = None
"""For the runtimes that are opened from now on."""
