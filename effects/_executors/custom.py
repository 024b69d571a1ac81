"""Effects of the user's own."""

from collections.abc import Callable
from typing import Any

from greenroom.effects._harness.executor import EffectExecutor, Work
from greenroom.effects._harness.rulings import Assessment
from greenroom.effects._outputs.output import ToolOutput, output_of
from greenroom.effects._requests.confinement import Confinement
from greenroom.effects._requests.request import Custom, EffectRequest
from greenroom.effects._seconds import checked_timeout
from greenroom.effects._tools.callables import check_callback
from greenroom.effects._tools.errors import ToolError
from greenroom.effects._tools.faults import Mismatch
from greenroom.effects._tools.writing import write_result
from greenroom.kernel import Image, Risk


class CustomExecutor(EffectExecutor):
    """Performs `Custom(name, payload)` by calling `function(payload, context)`, sync or async.

    It returns and raises as a tool does, but returns no request. `risk` is the least that
    these requests have. The function is your code, so no sandbox or allow-list confines it.
    """

    kinds = (Custom,)
    confinement = Confinement.of(None, None)

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        *,
        risk: Risk = Risk.MEDIUM,
        timeout: float = 30.0,
    ) -> None:
        if not isinstance(name, str) or not callable(function):
            raise TypeError('Give a name and a function, as in CustomExecutor("deploy", deploy).')
        check_callback(f"The executor of {name!r}", function, "payload", "context")
        self.timeout = checked_timeout("timeout", timeout)
        self._name = name
        self._function = function
        self._risk = Risk(risk)

    def handles(self, request: EffectRequest) -> bool:
        """Whether the request has its name."""
        return isinstance(request, Custom) and request.name == self._name

    def assess(self, request: Custom, confinement: Confinement) -> Assessment:
        """The risk that it was given."""
        return Assessment(self._risk)

    async def perform(self, request: Custom, work: Work) -> ToolOutput | str:
        """Call the function."""
        value = await work.host.call_either(self._function, request.payload, work.context)
        if isinstance(value, ToolOutput | Image | str):
            return output_of(value)
        try:
            return write_result(value, work.outlet.for_results)
        except Mismatch as error:
            raise ToolError(f"it did run, but what it returned is invalid.\n{error}") from None
