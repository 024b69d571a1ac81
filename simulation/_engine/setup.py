"""A scenario, with the options that every run of it shares."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, Self, TypeAlias, TypedDict, TypeVar

from attrs import Factory, evolve, field, frozen

from greenroom.actors._agents.definition import Definition
from greenroom.actors._approvals.requests import Approver
from greenroom.actors._runs.caller import DepsFactory
from greenroom.actors._runtime.runtime import Runtime
from greenroom.effects._bridge.libraries import Library
from greenroom.effects._models.model import Model
from greenroom.effects._options import checked_count
from greenroom.simulation._asyncio.libraries import Libraries, until_settled
from greenroom.simulation._recording import Playback, Recording
from greenroom.simulation._trace import Trace

T = TypeVar("T")

Scenario: TypeAlias = Callable[[Runtime], Awaitable[T]]
Invariant: TypeAlias = Callable[[Trace[Any]], object]


class SimulationOptions(TypedDict, total=False):
    """The keyword options of every way to simulate. The first six are `open_runtime`'s."""

    approve: Approver
    models: Mapping[str, str | Model]
    tools: Mapping[str, Callable[..., Any]]
    deps: DepsFactory
    agents: Iterable[Definition]
    threads: int
    invariants: Iterable[Invariant]
    """Each gets the trace of every run, and fails it by raising or by returning False."""
    recording: Recording
    """Where the replies of network models come from."""
    max_steps: int
    """After this many scheduler steps a run is taken never to end. A million by default."""
    runs_on: Library
    """The library of unmarked tools, hooks and callbacks. By default, the one that they use."""


@frozen
class Setup:
    """All that two runs need in common to be the same, apart from seed and faults."""

    scenario: Scenario[Any]
    approve: Approver | None = None
    models: Mapping[str, str | Model] = Factory(dict)
    tools: Mapping[str, Callable[..., Any]] = Factory(dict)
    deps: DepsFactory | None = None
    agents: tuple[Definition, ...] = field(default=(), converter=tuple)
    threads: int = 64
    invariants: tuple[Invariant, ...] = field(default=(), converter=tuple)
    recording: Recording | None = None
    max_steps: int = 1_000_000
    libraries: Libraries = Libraries()
    option_names: tuple[str, ...] = ()

    @classmethod
    def of(cls, scenario: Scenario[Any], options: SimulationOptions) -> Self:
        """Check what the user gave."""
        if inspect.iscoroutine(scenario):
            scenario.close()
        if not callable(scenario):
            raise TypeError("Give the scenario, `async def scenario(runtime)`, without calling it.")
        known = SimulationOptions.__annotations__
        if unknown := options.keys() - known.keys():
            raise TypeError(
                f"A simulation has no option {min(unknown)!r}. The options are: {', '.join(known)}."
            )
        given: dict[str, Any] = {name: v for name, v in options.items() if v is not None}
        if not isinstance(given.get("recording"), Recording | None):
            raise TypeError("recording= takes a Recording, as in Recording('replies.jsonl').")
        for name in ("agents", "invariants"):
            if not isinstance(given.get(name, ()), Iterable):
                raise TypeError(f"{name} must be a list, even of one: {name}=[...].")
        checked_count("max_steps", given.get("max_steps", 1))
        libraries = Libraries.from_option(given.pop("runs_on", None))
        return cls(scenario, **given, libraries=libraries, option_names=tuple(given))

    def search(self, attempt: Callable[[Self], T]) -> T:
        """What `attempt` gives, once each part of the scenario is on the library that it uses."""
        __tracebackhide__ = True

        def attempt_on(libraries: Libraries) -> T:
            __tracebackhide__ = True
            return attempt(evolve(self, libraries=libraries))

        return until_settled(attempt_on, self.libraries)

    def playback(self) -> Playback:
        """The recorded replies, from the start."""
        return Playback(self.recording)
