"""The host of a study, where models, tools and people do as their profiles say."""

import itertools
import random
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, NoReturn, TypeVar, cast

import trio
from attrs import evolve

from greenroom.actors._approvals.requests import ApprovalRequest, Decision
from greenroom.actors._executors.tools import ToolJob
from greenroom.actors._runs.live import LiveRun
from greenroom.effects._bridge.libraries import Library
from greenroom.effects._models.connections import Connections
from greenroom.effects._models.errors import ModelError
from greenroom.effects._models.model import Model, ModelRequest
from greenroom.effects._tools.errors import ToolError
from greenroom.kernel import Reply
from greenroom.simulation._asyncio.host import VirtualHost
from greenroom.simulation._asyncio.libraries import Libraries
from greenroom.simulation._engine.world import EPOCH
from greenroom.simulation._errors import SimulationError
from greenroom.simulation._whatif.given.configuration import Configuration
from greenroom.simulation._whatif.given.distributions import drawn
from greenroom.simulation._whatif.given.profiles import ToolProfile
from greenroom.simulation._whatif.running.arrivals import Activity, current_arrival
from greenroom.simulation._whatif.running.stand_ins import StandIn, is_built_in
from greenroom.simulation._whatif.running.stations import Station, Stations, Visit
from greenroom.simulation._whatif.running.steps import Steps

T = TypeVar("T")

_NO_PROFILE = ToolProfile()
# Each job is a task with its own variables.
_latest_visit: ContextVar[Visit | None] = ContextVar("latest_visit", default=None)


class SupposedHost(VirtualHost):
    """Only the user's hooks, callbacks, scripts and supposed results really run."""

    def __init__(
        self,
        configuration: Configuration,
        seed: int,
        stations: Stations,
        steps: Steps,
        libraries: Libraries,
        give_up: Callable[[SimulationError], None],
    ) -> None:
        super().__init__(libraries, give_up)
        self.random = random.Random(f"host {seed}")
        self.runs: Mapping[str, LiveRun] = {}
        """Those of its runtime, which is made after it."""
        self._configuration = configuration
        self._stations = stations
        self._steps = steps
        self._ids = itertools.count()
        self._thread_station = stations.station("other", "threads", configuration.threads)
        self._thread_station.only_admits = True

    def queueing(
        self, permit: AbstractAsyncContextManager[object], model: Model | None
    ) -> AbstractAsyncContextManager[object]:
        if isinstance(model, StandIn):
            return _visiting(model.station, permit)
        return self._thread_station.visit(permit)

    def now(self) -> float:
        return EPOCH + trio.current_time()

    def new_id(self, prefix: str) -> str:
        return f"{prefix}_{next(self._ids):024x}"

    async def call_blocking(self, function: Callable[[], T]) -> T:
        await trio.lowlevel.checkpoint()
        return self.call_inline(function)

    async def ask_model(
        self,
        model: Model,
        request: ModelRequest,
        show: Callable[[str], None],
        connections: Connections,
    ) -> Reply:
        visit = _latest_visit.get()
        assert isinstance(model, StandIn) and visit is not None
        visit.step, place = self._steps.locate(self.runs[request.run_id])
        luck = current_arrival.get().luck(place, f"model {request.purpose}", request.attempt)
        profile = model.profile_for(request)
        await visit.take(drawn(profile.latency, luck.time))
        if luck.failure < (profile.failure_rate or 0):
            raise ModelError(f"{model.name} failed, as its failure_rate has it.", kind="server")
        try:
            reply = await self.local_reply(model.author_for(request), request, show, connections)
        except SimulationError as error:
            self._refuse(str(error))
        if profile.input_tokens is not None:
            tokens = round(drawn(profile.input_tokens, luck.input_tokens))
            reply = evolve(reply, input_tokens=tokens, cached_tokens=0, cache_write_tokens=0)
        if profile.output_tokens is not None:
            tokens = round(drawn(profile.output_tokens, luck.output_tokens))
            reply = evolve(reply, output_tokens=tokens)
        return reply

    async def call_tool(
        self,
        function: partial[Any],
        *,
        blocking: bool,
        runs_on: Library | None,
        run_id: str,
        call_id: str,
    ) -> Any:
        run = self.runs[run_id]
        name = _name_of_call(run, call_id)
        own = partial(self.call_sync if blocking else self.call, function, runs_on)
        if name in run.role.owners:  # It only plans an effect, which is what takes the time.
            return await own()
        built_in = own if is_built_in(run.role.tool(name)) else None
        return await self._use_tool(run, name, function.keywords, built_in)

    async def perform_effect(
        self, perform: Callable[[], Awaitable[T]], *, kind: str, effect_id: str = ""
    ) -> T:
        run_id, _, call_id = effect_id.partition(":")
        if run_id not in self.runs:
            self._refuse(
                f"A study cannot stand in for a {kind} effect outside a tool call. Give it an "
                "agent that has plain functions in place of that executor or isolation."
            )
        run = self.runs[run_id]
        name = _name_of_call(run, call_id)
        # Any other tool has already taken its time, in returning the request.
        return cast(T, await self._use_tool(run, name, {}) if name in run.role.owners else "ok")

    async def approve(self, request: ApprovalRequest) -> Decision:
        """Have one of the people answer."""
        people = self._configuration.people
        if people is None:
            self._refuse(
                f"The tool {request.tool!r} needs approval, and the study has nobody to ask. "
                "Add people=People(response_time=...)."
            )
        step, place = self._steps.locate(self.runs[request.run_id])
        luck = current_arrival.get().luck(place, f"approval {request.tool}")
        station = self._stations.station("people", "people", people.count)
        async with station.visit(station.permit(), step) as visit:
            await visit.take(drawn(people.response_time, luck.time))
            visit.failed = luck.failure < (people.deny_rate or 0)
        return Decision.deny() if visit.failed else Decision.approve(level=request.level)

    async def _use_tool(
        self,
        run: LiveRun,
        name: str,
        arguments: dict[str, Any],
        own: Callable[[], Awaitable[object]] | None = None,
    ) -> object:
        profile = self._configuration.tools.get(name, _NO_PROFILE)
        step, place = self._steps.locate(run)
        luck = current_arrival.get().luck(place, f"tool {name}")
        station = self._stations.station("tool", name, profile.max_concurrency)
        async with station.visit(station.permit(), step) as visit:
            await visit.take(drawn(profile.latency, luck.time))
            if luck.failure < (profile.failure_rate or 0):
                raise ToolError(f"{name} failed.", nothing_happened=True)
            if profile.result is None:
                return "ok" if own is None else await own()
            if callable(profile.result):
                return await self.call_either(partial(profile.result, **arguments))
            return profile.result

    def _refuse(self, message: str) -> NoReturn:
        error = SimulationError(message)
        self._give_up(error)
        raise error


@asynccontextmanager
async def _visiting(
    station: Station, permit: AbstractAsyncContextManager[object]
) -> AsyncIterator[None]:
    """One attempt at a model call. Any time since the last was a back-off."""
    if failed := _latest_visit.get():
        pause = Activity(failed.step, "model", failed.station.name, "back-off")
        current_arrival.get().spent(failed.left_at, trio.current_time(), pause)
    async with station.visit(permit) as visit:
        _latest_visit.set(visit)
        yield


def _name_of_call(run: LiveRun, call_id: str) -> str:
    calls = (job._effect.call for job in run.jobs or () if isinstance(job, ToolJob))
    return next(call.name for call in calls if call.id == call_id)
