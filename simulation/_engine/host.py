"""The host of a simulated runtime: models, tools, time and ids, with their faults."""

import random
import traceback
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any, TypeVar

import trio
from attrs import define, evolve

from greenroom.actors._runs.events import HIDDEN
from greenroom.effects._bridge.blocking import run_blocking
from greenroom.effects._bridge.libraries import Library
from greenroom.effects._groups import first_leaf
from greenroom.effects._models.connections import Connections
from greenroom.effects._models.errors import ModelError
from greenroom.effects._models.model import Model, ModelRequest
from greenroom.effects._requests.request import Custom, EffectRequest
from greenroom.effects._tools.errors import ToolError
from greenroom.kernel import Reply, ToolCall
from greenroom.kernel._values.tools import usage_of
from greenroom.simulation._asyncio.host import VirtualHost
from greenroom.simulation._checks.facts import CallFacts, RunFacts
from greenroom.simulation._engine.setup import Setup
from greenroom.simulation._engine.world import World
from greenroom.simulation._errors import SimulationError
from greenroom.simulation._faults.delays import between
from greenroom.simulation._trace import EventKind, plain

T = TypeVar("T")

_DELAYS = between(0.01, 60)
_A_DAY = ("86400",)


class InjectedFailure(Exception):
    """What a tool raises when the `tool_failure` fault strikes."""


@define
class _Span:
    detail: str = ""


class SimulatedHost(VirtualHost):
    """One host serves every life of the runtime, as one world outlasts its processes."""

    def __init__(
        self, world: World, seed: int, setup: Setup, mark_as_mortal: Callable[[], None]
    ) -> None:
        super().__init__(setup.libraries, world.give_up)
        self.random = random.Random(f"host {seed}")
        self._world = world
        self._playback = setup.playback()
        self._mark_as_mortal = mark_as_mortal
        self._counts: Counter[str] = Counter()

    def now(self) -> float:
        return self._world.now()

    def new_id(self, prefix: str) -> str:
        return f"{prefix}_{self._count(prefix)}"

    def process(self) -> str:
        return f"life {self._count('life')}"

    def has_ended(self, process: str) -> bool:
        return process != f"life {self._counts['life']}"

    async def call(self, function: Callable[[], Awaitable[T]], runs_on: Library | None = None) -> T:
        self._mark_as_mortal()
        return await super().call(function, runs_on)

    async def call_blocking(self, function: Callable[[], T]) -> T:
        """Inline. As with a thread, a cancel can be too late to stop it yet lose its value."""
        await trio.lowlevel.checkpoint()
        try:
            value = self.call_inline(function)
        except RuntimeError as error:
            with self._ending_the_simulation():
                _refuse_if_it_needs_a_thread(error)
            raise
        await trio.lowlevel.checkpoint()
        return value

    async def call_either(self, function: Callable[..., Any], *arguments: object) -> Any:
        # It may be building the deps that tools are waiting for.
        with self._world.excusing("tools"):
            return await super().call_either(function, *arguments)

    async def call_tool(
        self,
        function: partial[Any],
        *,
        blocking: bool,
        runs_on: Library | None,
        run_id: str,
        call_id: str,
    ) -> Any:
        world = self._world
        call = partial(
            super().call_tool,
            function,
            blocking=blocking,
            runs_on=runs_on,
            run_id=run_id,
            call_id=call_id,
        )
        run = world.run(run_id)
        if run is None:
            return await call()
        world.tool_started(run, call_id, function.keywords)
        facts = run.calls.get(call_id) or CallFacts(ToolCall(name="?"))
        name, secret = facts.call.name, facts.call.secret
        arguments = HIDDEN if secret else facts.call.arguments_json
        site = self._site(f"{run.place}/{call_id}")
        with (
            self._span(run, ("tool_started", "tool_ended"), name, arguments, call_id) as span,
            world.excusing("tools") if blocking else nullcontext(),
        ):
            await world.delay("tool_delay", site, _DELAYS, run_id)
            await world.delay("tool_hang", site, _A_DAY, run_id)
            if world.fault("tool_failure", site, ("raise",), run_id):
                raise InjectedFailure
            with _noting_a_refusal(facts):
                value = await call()
            facts.acted = not isinstance(value, EffectRequest)
            span.detail = HIDDEN if secret else run.redact(plain(value).decode())
            return value

    async def perform_effect(
        self, perform: Callable[[], Awaitable[T]], *, kind: str, effect_id: str = ""
    ) -> T:
        world = self._world
        if kind != Custom.kind:
            with self._ending_the_simulation():
                raise SimulationError(
                    f"A {kind} effect would reach the real world, which no seed controls. Swap its "
                    "tool with tools={...}, or give the agent plain functions in its place."
                )
        run_id, _, call_id = effect_id.rpartition(":")
        run = world.run(run_id)
        if run is None:
            return await perform()
        facts, site = run.calls[call_id], self._site(f"{run.place}/{call_id}/effect")
        had_acted = facts.acted
        world.effect_started(run, facts)
        with self._span(
            run, ("tool_started", "tool_ended"), f"{facts.call.name} effect", "", call_id
        ):
            await world.delay("tool_delay", site, _DELAYS, run_id)
            await world.delay("tool_hang", site, _A_DAY, run_id)
            with nullcontext() if had_acted else _noting_a_refusal(facts):
                return await perform()

    async def ask_model(
        self,
        model: Model,
        request: ModelRequest,
        show: Callable[[str], None],
        connections: Connections,
    ) -> Reply:
        world = self._world
        run = world.run(request.run_id)
        if run is None:
            raise ModelError("The simulation is over.", kind="bad_request")
        if model.endpoint is not None:
            with self._ending_the_simulation():  # Before a fault can hide that it is missing.
                self._playback.recording_for(model, request)
        asked = world.as_the_kernel_asked(run, request)
        world.model_asked(run, asked)
        if model.max_concurrency is not None:
            world.excuses["models"] += 1
        run.met_failure = run.met_failure or model.timeout is not None
        newest = request.messages[-1] if request.messages else None
        prompt = "" if newest is None else HIDDEN if newest.secret else newest.text
        with self._span(run, ("model_started", "model_ended"), model.name, prompt) as span:
            try:
                reply = await self._faulty_reply(run, model, request, show, connections)
            except trio.Cancelled:
                raise
            except BaseException:
                run.met_failure = True
                world.excuses["models"] += 1  # A Retry-After holds up other sessions' calls.
                raise
            secrets = {spec.name for spec in asked.tools if spec.secret}
            calls = (
                f"{c.name}({HIDDEN if c.name in secrets else c.arguments_json})"
                for c in reply.calls
            )
            span.detail = " ".join((reply.text, *calls)).strip()
        run.tokens += usage_of(reply, asked.instructions, asked.messages, asked.tools).tokens
        return reply

    async def _faulty_reply(
        self,
        run: RunFacts,
        model: Model,
        request: ModelRequest,
        show: Callable[[str], None],
        connections: Connections,
    ) -> Reply:
        world, run_id = self._world, request.run_id
        prompt = f"{run.place}/prompt_{len(request.messages)}"
        site = f"{prompt}/try_{self._count(prompt)}"
        await world.delay("model_latency", site, _DELAYS, run_id)
        if seconds := world.fault("model_rate_limit", site, ("0", "1", "20"), run_id):
            raise ModelError("Injected rate limit.", kind="rate_limit", retry_after=float(seconds))
        kinds = ("server", "server", "connection", "timeout", "bad_request", "overflow")
        if kind := world.fault("model_error", site, kinds, run_id):
            raise ModelError("Injected model error.", kind=kind)
        if world.fault("cut_stream", site, ("halfway",), run_id):
            reply = await self._reply(run, model, request, lambda text: None, connections)
            show(reply.text[: len(reply.text) // 2])
            await trio.lowlevel.checkpoint()
            raise ModelError("Injected cut in the stream.", kind="connection")
        reply = await self._reply(run, model, request, show, connections)
        flaws = ("cut_off", "not_json", "no_such_tool") if reply.calls else ()
        flaw = world.fault("malformed_call", site, flaws, run_id)
        return _with_flaw(reply, flaw) if flaw else reply

    async def _reply(
        self,
        run: RunFacts,
        model: Model,
        request: ModelRequest,
        show: Callable[[str], None],
        connections: Connections,
    ) -> Reply:
        if model.endpoint is None:
            return await self.local_reply(model, request, show, connections)
        await trio.lowlevel.checkpoint()
        with self._ending_the_simulation():
            reply = self._playback.reply(run.place, model, request)
        show(reply.text)
        await trio.lowlevel.checkpoint()
        return reply

    @contextmanager
    def _ending_the_simulation(self) -> Iterator[None]:
        """The runtime would make a mere outcome of a `SimulationError`."""
        try:
            yield
        except SimulationError as error:
            self._world.give_up(error)
            raise

    @contextmanager
    def _span(
        self,
        run: RunFacts,
        kinds: tuple[EventKind, EventKind],
        subject: str,
        detail: str,
        call_id: str = "",
    ) -> Iterator[_Span]:
        record = partial(
            self._world.record, run_id=run.request.id, subject=subject, call_id=call_id
        )
        record(kinds[0], detail=detail)
        at_work, span, status = run.at_work, _Span(), "ok"
        at_work.append(subject)
        try:
            yield span
        except BaseException as error:
            status = "cancelled" if isinstance(error, trio.Cancelled) else "failed"
            span.detail = "" if status == "cancelled" else type(error).__name__
            raise
        finally:
            at_work.remove(subject)
            record(kinds[1], status=status, detail=span.detail)

    def _site(self, place: str) -> str:
        """A call that runs again after a crash draws faults of its own."""
        tries = self._count(place)
        return place if tries == 1 else f"{place}/try_{tries}"

    def _count(self, name: str) -> int:
        self._counts[name] += 1
        return self._counts[name]


@contextmanager
def _noting_a_refusal(call: CallFacts) -> Iterator[None]:
    try:
        yield
    except BaseException as raised:
        error = first_leaf(raised)
        call.acted = not (isinstance(error, ToolError) and error.nothing_happened)
        raise


def _refuse_if_it_needs_a_thread(error: RuntimeError) -> None:
    """It works in production, so as the tool's own failure it would leave the tool untested."""
    *_, (frame, _line) = traceback.walk_tb(error.__traceback__)
    module = frame.f_globals.get("__name__", "")
    if module.startswith("trio.") or module == run_blocking.__module__:
        raise SimulationError(
            "Sync code runs inline in a simulation, where it cannot use trio.from_thread, "
            "trio.run or run_sync. Make it async, or swap it with tools={...}."
        ) from error


def _with_flaw(reply: Reply, flaw: str) -> Reply:
    last = reply.calls[-1]
    if flaw == "no_such_tool":
        last = evolve(last, name=f"{last.name}_v2")
    else:
        half = last.arguments_json[: len(last.arguments_json) // 2]
        last = evolve(last, arguments_json=half, unfinished=flaw == "cut_off")
    return evolve(reply, calls=(*reply.calls[:-1], last))
