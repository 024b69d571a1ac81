"""A toolbox at work: what every transport calls."""

from collections import Counter
from collections.abc import Callable

from greenroom._http.identity import Identity, view_of
from greenroom._serving.calls import ServedCall, perform, refusal
from greenroom._serving.toolbox import Toolbox
from greenroom.actors._errors import RuntimeClosed
from greenroom.actors._runtime.runtime import Runtime
from greenroom.effects._admission.results import CallResult, Stage


class ToolService:
    """Bounds the calls under way. It is used from one loop, which is asyncio's or trio's."""

    def __init__(self, toolbox: Toolbox, runtime: Callable[[], Runtime]) -> None:
        self.toolbox = toolbox
        self.runtime = runtime
        self._under_way: Counter[str | None] = Counter()

    async def call(self, caller: Identity, call: ServedCall) -> CallResult:
        """Every failure is a result. Once a cancel has been raised, the tool has stopped."""
        runtime = view_of(self.runtime(), caller)
        if not self._has_room_for(caller.tenant):
            message = "Too many calls are under way. Try again shortly."
            return refusal("overloaded", Stage.EXECUTION, message)
        self._under_way[caller.tenant] += 1
        try:
            return await runtime._link.call(perform, self.toolbox, runtime, caller, call)
        except RuntimeClosed:
            message = "The server is shutting down. Try again shortly."
            return refusal("shutting_down", Stage.EXECUTION, message)
        finally:
            self._under_way -= Counter([caller.tenant])

    def _has_room_for(self, tenant: str | None) -> bool:
        total = self.toolbox.max_concurrency
        share = total if tenant is None else max(1, total // 2)
        return self._under_way.total() < total and self._under_way[tenant] < share


def deadline_from(milliseconds: object) -> float | None:
    """Seconds since the epoch, from what a caller sent. Raises ValueError."""
    if milliseconds is None:
        return None
    text = str(milliseconds)
    if not (text.isascii() and text.isdigit() and len(text) < 20 and int(text) > 0):
        raise ValueError("A deadline is one positive whole number of milliseconds since the epoch.")
    return int(text) / 1000
