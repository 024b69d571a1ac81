"""Keeps the facts and the trace of one simulated run, and puts each fact before the checks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, Concatenate, Literal, ParamSpec, TypeAlias

import trio
from attrs import evolve

from greenroom.actors._agents.definition import Definition
from greenroom.actors._messages.tools import message_tools
from greenroom.effects._models.model import ModelRequest
from greenroom.effects._stores.records import RunRequest
from greenroom.kernel import CallProvider
from greenroom.simulation._checks.check import CANNOT_SIMULATE, Broken, Check, Violation
from greenroom.simulation._checks.facts import CallFacts, Facts, RunFacts
from greenroom.simulation._checks.g1_nothing_left import NothingLeft
from greenroom.simulation._checks.g2_one_result import OneResult
from greenroom.simulation._checks.g3_permission import Permission
from greenroom.simulation._checks.g4_durability import Durability
from greenroom.simulation._checks.g5_restoration import Restoration
from greenroom.simulation._checks.g6_budgets import Budgets
from greenroom.simulation._checks.g6_shared_budgets import SharedBudgets
from greenroom.simulation._checks.g7_isolation import Isolation
from greenroom.simulation._checks.g8_progress import Progress
from greenroom.simulation._engine.landings import Landings
from greenroom.simulation._engine.scheduler import Scheduler
from greenroom.simulation._engine.stacks import standings
from greenroom.simulation._errors import SimulationError
from greenroom.simulation._faults.plans import Choices, Plan
from greenroom.simulation._trace import EventKind, TraceEvent

P = ParamSpec("P")

Waiters: TypeAlias = Literal["models", "tools", "all"]

EPOCH = 1_800_000_000.0
"""What the wall clock shows when a simulation begins."""

_CHECKS = (
    NothingLeft,
    OneResult,
    Permission,
    Durability,
    Restoration,
    Budgets,
    SharedBudgets,
    Isolation,
    Progress,
)
_DETAIL_CHARACTERS = 2000


@cache
def _overriding(hook: str) -> list[type[Check]]:
    return [kind for kind in _CHECKS if hook in vars(kind)]


class World:
    """Everything outside the runtime. Once it is `over`, it neither records nor injects."""

    def __init__(self, scheduler: Scheduler, plan: Plan, *, explain: bool) -> None:
        self.facts = Facts()
        self.events: list[TraceEvent] = []
        self.agents: dict[str, Definition] = {}
        """The agent of each run, known from the moment that the run is asked for."""
        self.senders: dict[str, CallFacts] = {}
        """The call behind each message that a built-in tool has sent, by the id of its run."""
        self._messengers: dict[trio.lowlevel.Task, CallFacts] = {}
        self.violation: Violation | None = None
        self.over = False
        self.standings: dict[int, list[str]] = {}
        """Where tasks stood at each fault, by its place in `events`; only when explaining."""
        self.excuses: dict[Waiters, int] = {"models": 0, "tools": 0, "all": 0}
        """While a count is above 0, G7 lets time pass with those calls not yet begun."""
        self._scheduler = scheduler
        self._plan = plan
        self._explain = explain
        self._landings = Landings(scheduler)
        self._checks: dict[type[Check], Check] = {kind: kind(self.facts) for kind in _CHECKS}

    def now(self) -> float:
        """The wall clock."""
        return EPOCH + self._scheduler.now

    def record(self, kind: EventKind, run_id: str | None = None, **fields: str) -> None:
        """Add an event to the trace."""
        if not self.over:
            if len(detail := fields.get("detail", "")) > _DETAIL_CHARACTERS:
                fields["detail"] = f"{detail[:_DETAIL_CHARACTERS]}..."
            step, time = self._scheduler.step, self._scheduler.now
            self.events.append(TraceEvent(step=step, time=time, kind=kind, run_id=run_id, **fields))

    def fault(
        self,
        kind: str,
        site: str,
        choices: Sequence[str] | Choices,
        run_id: str | None = None,
    ) -> str | None:
        """The form in which a fault strikes here, or None if it does not."""
        if kind not in self._plan.kinds or self.over or self.facts.closing:
            return None
        choice = self._plan.draw(kind, site, choices if callable(choices) else lambda: choices)
        if choice is not None:
            if self._explain:
                self.standings[len(self.events)] = standings(self._scheduler)
            self.record("fault", run_id, subject=kind, status=choice, detail=self._plan.fired[-1])
        return choice

    def explain_cancels(self) -> None:
        """Add to the latest fault's standings where cancels have since landed on asyncio."""
        if self.standings:
            self.standings[max(self.standings)] += self._landings.new_lines()

    async def delay(
        self, kind: str, site: str, seconds: Sequence[str], run_id: str | None = None
    ) -> None:
        """Sleep, if a fault of this kind strikes here."""
        if choice := self.fault(kind, site, seconds, run_id):
            await self.sleep(kind, choice)
            if kind.startswith(("model", "tool")) and (run := self.run(run_id or "")):
                self.judge(Check.delay_sat_out, run)

    async def sleep(self, kind: str, seconds: str) -> None:
        """Sit out a fault that has struck."""
        await self._scheduler.sleep_uncounted(float(seconds), kind)

    def judge(
        self, hook: Callable[Concatenate[Check, P], None], /, *args: P.args, **kwargs: P.kwargs
    ) -> None:
        """Call a method of `Check` on every check that overrides it."""
        if self.over or self.violation:
            return
        self.facts.now_ms = round(self.now() * 1000)
        for kind in _overriding(hook.__name__):
            try:
                getattr(self._checks[kind], hook.__name__)(*args, **kwargs)
            except Broken as broken:
                self.broke(kind.name, str(broken))

    def broke(self, name: str, message: str, cause: BaseException | None = None) -> None:
        """Note a violation. The first is the one that counts, since the rest follow from it."""
        if not self.over and self.violation is None:
            self.violation = Violation(name, message, cause)

    def give_up(self, error: SimulationError) -> None:
        """Note that the scenario cannot be simulated, so that there is no verdict."""
        self.broke(CANNOT_SIMULATE, str(error), error)

    def run(self, run_id: str) -> RunFacts | None:
        """The facts of a run that is acting, which therefore must be stored."""
        run = self.facts.runs.get(run_id)
        if run is None:
            self.broke("G4", f"Run {run_id} was acknowledged or acted on before it was stored.")
        return None if self.over else run

    def cancel_requested(self, run_id: str, reason: str) -> None:
        """Note that the scenario or a fault asks for a run to be cancelled."""
        run = self.facts.runs.get(run_id)
        if run_id not in self.facts.cancelled and (run is None or run.result is None):
            self.facts.cancelled[run_id] = round(self.now() * 1000)
            self.record("cancel_requested", run_id, status=reason)

    @contextmanager
    def excusing(self, what: Waiters) -> Iterator[None]:
        """During a block, `models`, `tools` or `all` have a reason to be kept waiting."""
        self.excuses[what] += 1
        try:
            yield
        finally:
            self.excuses[what] -= 1

    def model_asked(self, run: RunFacts, request: ModelRequest) -> None:
        """A model gets a request."""
        self.judge(Check.model_asked, run, request)
        run.asked.add(request.effect_id)

    def tool_started(self, run: RunFacts, call_id: str, arguments: Mapping[str, Any]) -> None:
        """A tool's function is called."""
        call = run.calls.get(call_id)
        if call is None:
            self.broke("G4", f"{run} started {call_id} before the model's reply was stored.")
            return
        self.judge(Check.tool_started, run, call, arguments)
        if call.is_unasked_start:
            run.session.starts.append((call.call.name, call.made_ms))
        call.starts += 1
        call.acted = True
        if call.tool and getattr(call.tool.function, "__module__", "") == message_tools.__module__:
            self._messengers[trio.lowlevel.current_task()] = call

    def run_asked_for(self, request: RunRequest, agent: Definition) -> None:
        """The current task is about to start a root run."""
        self.agents[request.id] = agent
        waiting = self.facts.sessions[request.session].waiting_letters()
        self.facts.letters_ahead.setdefault(request.id, waiting)
        task = trio.lowlevel.current_task()
        # A topic's copies are sent by tasks just below the tool's.
        above = task.parent_nursery.parent_task if task.parent_nursery else task
        if call := self._messengers.get(task) or self._messengers.get(above):
            self.senders[request.id] = call

    def effect_started(self, run: RunFacts, call: CallFacts) -> None:
        """An executor performs a request that a call returned."""
        self.judge(Check.effect_started, run, call)
        call.acted, call.effect_life = True, run.crashes

    def as_the_kernel_asked(self, run: RunFacts, request: ModelRequest) -> ModelRequest:
        """A request without what hooks have made of it, which is no business of the checks."""
        kernel = self.facts.replayed.get(run.request.session)
        effect = kernel.pending.get(request.effect_id) if kernel else None
        if not (isinstance(effect, CallProvider) and run.has_code_around_its_model):
            return request
        return evolve(
            request, instructions=effect.instructions, messages=effect.messages, tools=effect.tools
        )
