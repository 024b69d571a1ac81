"""One configuration under its load."""

import random
from collections.abc import Callable

import trio

from greenroom.actors._runtime.core import Core
from greenroom.actors._runtime.link import Link
from greenroom.actors._runtime.opening import _serving
from greenroom.actors._runtime.options import Options
from greenroom.actors._runtime.runtime import Runtime
from greenroom.effects._groups import first_leaf
from greenroom.effects._stores.records import SessionKey
from greenroom.simulation._asyncio.libraries import Libraries
from greenroom.simulation._engine.logs import diverting_the_log
from greenroom.simulation._errors import SimulationError
from greenroom.simulation._nesting import outside_any_loop
from greenroom.simulation._whatif.given.configuration import Configuration
from greenroom.simulation._whatif.running.arrivals import Arrival, current_arrival
from greenroom.simulation._whatif.running.clock import run_on_virtual_time
from greenroom.simulation._whatif.running.critical import critical_path
from greenroom.simulation._whatif.running.host import SupposedHost
from greenroom.simulation._whatif.running.measurements import Measurements
from greenroom.simulation._whatif.running.stand_ins import RosterOfStandIns
from greenroom.simulation._whatif.running.steps import Steps
from greenroom.simulation._whatif.running.store import ForgetfulStore

_MOST_AT_ONCE = 10_000
_FORGOTTEN_TOGETHER = 32
_ARRIVALS_PER_REPORT = 100


def run_trial(
    configuration: Configuration,
    arrivals: int,
    warm_up: int,
    seed: int,
    libraries: Libraries,
    report: Callable[[float], None],
) -> Measurements:
    """Raises `SimulationError` if the configuration cannot be simulated."""
    trial = _Trial(configuration, range(warm_up, warm_up + arrivals), seed, libraries, report)
    return outside_any_loop(trial.run)


class _Trial:
    def __init__(
        self,
        configuration: Configuration,
        measured: range,
        seed: int,
        libraries: Libraries,
        report: Callable[[float], None],
    ) -> None:
        self._libraries = libraries
        self._report = report
        self._configuration = configuration
        self._measured = measured
        self._seed = seed
        self._store = ForgetfulStore()
        self._steps = Steps(configuration.agent.name, self._store.launches)
        self._found = Measurements(configuration, self._steps.needs)
        self._scope = trio.CancelScope()
        self._error: SimulationError | None = None
        self._under_way = 0
        self._ended: set[SessionKey] = set()

    def run(self) -> Measurements:
        try:
            with diverting_the_log(self._found.log):
                run_on_virtual_time(self._main, self._seed, self._give_up)
        except BaseExceptionGroup as group:
            error = first_leaf(group)
            raise error from error.__cause__
        if self._error is not None:
            raise self._error
        return self._found

    async def _main(self) -> None:
        configuration, stations = self._configuration, self._found.stations
        # For a session that no arrival has started, such as one that a message wakes.
        current_arrival.set(Arrival(self._seed, -1, is_measured=False))
        roster = RosterOfStandIns(configuration, stations)
        host = SupposedHost(
            configuration, self._seed, stations, self._steps, self._libraries, self._give_up
        )
        options = Options(
            roster=roster, approve=host.approve, threads=configuration.threads, tracer=None
        )
        async with _serving(Core(options, self._store, host)) as core:
            host.runs = core.services.runs
            with self._scope:
                async with trio.open_nursery() as nursery:
                    await self._send_arrivals(core, nursery)
        self._found.unpriced = [m.station for m in roster.stand_ins.values() if m.prices is None]

    async def _send_arrivals(self, core: Core, nursery: trio.Nursery) -> None:
        found, measured, window = self._found, self._measured, self._found.stations.window
        runtime, gaps = Runtime(Link(core)), random.Random(f"arrivals {self._seed}")
        # The last to be measured must meet a crowd too, so others follow them in.
        for number in range(measured.stop + measured.start):
            await trio.sleep(gaps.expovariate(self._configuration.rate))
            if number == measured.start:
                window.start = trio.current_time()
            if number == measured.stop:
                window.end = trio.current_time()
            if found.endings.total() == len(measured):
                break
            if self._under_way >= _MOST_AT_ONCE:
                found.was_cut_short = number < measured.stop
                break
            arrival = Arrival(self._seed, number, number in measured)
            if arrival.is_measured:
                found.begin(self._under_way)
            self._under_way += 1
            nursery.start_soon(self._serve, runtime, arrival, name="arrival")
            self._forget_the_ended(core)
            if number % _ARRIVALS_PER_REPORT == 0:
                self._report(min(1, number / measured.stop))
        window.end = min(window.end, trio.current_time())
        if not found.seconds:
            self._give_up(
                SimulationError(
                    f"{_MOST_AT_ONCE:,} runs were under way before the warm-up was over, which is "
                    "all that a study holds. Use fewer arrivals, or a lower rate."
                )
            )

    async def _serve(self, runtime: Runtime, arrival: Arrival) -> None:
        current_arrival.set(arrival)
        configuration, start = self._configuration, trio.current_time()
        prompt = configuration.prompt[arrival.number % len(configuration.prompt)]
        # Canned calls are all alike, so within one tenant they would share idempotency keys.
        tenant = f"arrival-{arrival.number}"
        session = runtime.for_tenant(tenant).session(configuration.agent)
        outcome = await session.run(prompt, timeout=configuration.timeout, deps=configuration.deps)
        self._under_way -= 1
        self._ended.add(SessionKey(tenant, session.id))
        if arrival.is_measured:
            end = trio.current_time()
            path = critical_path(arrival.spans, start, end, self._steps.needs)
            self._found.add(arrival.number - self._measured.start, end - start, outcome, path)

    def _forget_the_ended(self, core: Core) -> None:
        if len(self._ended) >= max(_FORGOTTEN_TOGETHER, self._under_way):
            idle = {root for root in self._ended if core.sessions.actor_of(root) is None}
            self._store.forget(idle)
            self._ended -= idle

    def _give_up(self, error: SimulationError) -> None:
        self._error = self._error or error
        self._scope.cancel()
