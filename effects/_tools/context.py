"""What a tool may know about the call that it serves."""

import logging
import math
import threading
from collections.abc import Callable, Mapping
from random import Random
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

import trio
from attrs import field, frozen

from greenroom.effects._bridge.callers import Home, present_home, running_loop
from greenroom.effects._host import Host
from greenroom.effects._outputs.outlet import PLAIN, Outlet

if TYPE_CHECKING:
    import typing_extensions

    Deps = typing_extensions.TypeVar("Deps", covariant=True, default=Any)
else:
    Deps = TypeVar("Deps", covariant=True)

_logger = logging.getLogger("greenroom.tools")

_HANDOVER_SECONDS = 5


def unheard(text: str) -> None:
    """Takes the progress of a call that nobody watches."""


@frozen(kw_only=True, eq=False)
class Context(Generic[Deps]):
    """A tool parameter annotated `Context[Deps]` receives this, and is hidden from the model.

    `effect_id` names this call, and is the same after a restart. `deadline` is when the call
    will be cancelled, in seconds since the epoch. To test a tool, pass it `Context(deps=...)`.
    """

    deps: Deps = field(default=cast(Any, None), repr=False)
    tenant: str | None = None
    metadata: Mapping[str, Any] = field(factory=dict, repr=False)
    effect_id: str = ""
    session_id: str = ""
    run_id: str = ""
    deadline: float | None = None
    _report: Callable[[str], None] = field(default=unheard, repr=False)
    _host: Host = field(factory=Host, repr=False)
    _outlet: Outlet = field(default=PLAIN, repr=False)
    _backstage: Any = field(default=None, repr=False)
    _home: Home = field(factory=present_home, init=False, repr=False)

    @property
    def random(self) -> Random:
        """A source of randomness that a simulation can seed."""
        return self._host.random

    def now(self) -> float:
        """Seconds since the epoch, on a clock that a simulation can control."""
        return self._host.now()

    def time_left(self) -> float:
        """The seconds until `deadline`: never negative, and infinite if there is none."""
        return math.inf if self.deadline is None else max(0.0, self.deadline - self.now())

    def progress(self, text: str) -> None:
        """Tell the run's watchers how the call is going. Any thread may call this, at any time."""
        if not isinstance(text, str):
            raise TypeError(f"progress() takes a str, not {type(text).__name__}.")
        text = self._outlet.text(text)
        if self._home is None or self._home is present_home():
            self._report(text)
            return
        delivered = threading.Event()
        try:
            self._home.run_sync_soon(self._deliver, text, delivered)
        except trio.RunFinishedError:
            return
        # Waiting keeps a talkative thread from filling trio's queue, which has no bound.
        if running_loop() is None:
            delivered.wait(_HANDOVER_SECONDS)

    def _deliver(self, text: str, delivered: threading.Event) -> None:
        try:
            self._report(text)
        except Exception:
            # An exception from this callback would bring down the whole of trio.
            _logger.exception("A progress report was lost")
        finally:
            delivered.set()
