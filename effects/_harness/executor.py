"""What an executor is given, and what it must do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from typing import Any

from attrs import define

from greenroom.effects._harness.backends import B, Backends
from greenroom.effects._harness.rulings import Assessment
from greenroom.effects._host import Host
from greenroom.effects._outputs.outlet import Outlet
from greenroom.effects._outputs.output import ToolOutput
from greenroom.effects._requests.confinement import Confinement
from greenroom.effects._requests.request import EffectRequest
from greenroom.effects._tools.context import Context
from greenroom.effects._tools.contract import Tool


@define(kw_only=True, eq=False)
class Work:
    """One effect being performed, for the call that `context` describes.

    The executor must keep within `confinement`, and pass any text that it cuts short through
    `outlet.mend_cut`. It may set `so_far`, which gives the output to keep if time runs out.
    `ceiling` is the harness's part of the confinement, which no executor's setting can waive.
    """

    confinement: Confinement
    ceiling: Confinement
    context: Context[Any]
    outlet: Outlet
    _backends: Backends
    so_far: Callable[[], str] | None = None

    @property
    def host(self) -> Host:
        """Runs blocking code and users' callbacks."""
        return self._backends.host

    def backend(self, key: Hashable, make: Callable[[], B]) -> B:
        """The runtime's backend for `key`, which will be told when this run ends."""
        return self._backends.get(key, make, run_id=self.context.run_id)


class EffectExecutor(ABC):
    """Performs some `kinds` of request. Listed in an agent's `tools=`, it also offers its `tools`.

    It holds settings only, so one object serves any number of runtimes. `confinement` is what
    the host granted it, and `timeout` the most seconds that one effect may take.
    """

    kinds: tuple[type[EffectRequest], ...]
    tools: tuple[Tool, ...] = ()
    confinement: Confinement = Confinement()
    timeout: float = 30.0
    has_changing_tools: bool = False
    """Whether `list_tools` is to be asked before every model call."""

    async def list_tools(self, backends: Backends, ceiling: Confinement) -> tuple[Tool, ...]:
        """The tools as they are now: the same tuple until they change. Raises `ToolError`."""
        return self.tools

    def capability_of(self, tool: Tool) -> str:
        """What is mounted and unmounted with one of its tools, as in "mcp_server:github"."""
        return ""

    def handles(self, request: EffectRequest) -> bool:
        """Whether this request is for it."""
        return isinstance(request, self.kinds)

    def assess(self, request: Any, confinement: Confinement) -> Assessment:
        """Judge a request by its parsed payload, without touching the world."""
        return Assessment()

    @abstractmethod
    async def perform(self, request: Any, work: Work) -> ToolOutput | str:
        """Act. Raise `Blocked` to refuse, `ToolError` to fail, or `InDoubt`.

        It is cancelled when its time is up, and must then leave nothing running.
        """
