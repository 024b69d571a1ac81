"""The children of one life of a run: those that it starts, and those that it finds again."""

from collections.abc import Callable, Iterable
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import TYPE_CHECKING, TypeAlias

import trio

from greenroom.actors._runs.live import LiveRun
from greenroom.actors._sessions.briefing import briefing
from greenroom.actors._sessions.children import (
    completion,
    is_placed,
    live_child,
    plan_child,
    worktrees_of,
)
from greenroom.actors._sessions.course import Course
from greenroom.actors._sessions.log import SessionLog
from greenroom.actors._sessions.placement import Driver
from greenroom.actors._sessions.recovery import Recovered
from greenroom.actors._sessions.services import Services
from greenroom.effects._stores.records import Inbox, RunRequest, StoredSession, Tree, derived_id
from greenroom.effects._stores.writes import Submit
from greenroom.kernel import (
    Budget,
    BudgetRefused,
    CancelReason,
    Command,
    RunResult,
    SpawnChild,
)
from greenroom.kernel._values.budgets import ONE_SUB_AGENT

if TYPE_CHECKING:
    from greenroom.actors._runs.worktrees import Worktrees


NewDriver: TypeAlias = Callable[[LiveRun, Recovered, Services, Iterable[Command]], Driver]

_NO_NURSERY = nullcontext()


class Brood:
    """Each child is one pending effect, and its ending that effect's answer."""

    __slots__ = ("_course", "_found", "_leftovers", "_new_driver", "_nursery", "_services")

    def __init__(self, course: Course, services: Services, new_driver: NewDriver) -> None:
        self._course = course
        self._services = services
        self._new_driver = new_driver
        self._nursery: trio.Nursery | None = None
        self._found: list[tuple[str, RunRequest, Driver]] = []
        self._leftovers: list[Worktrees] = []

    def reattach(self, spawn: SpawnChild, child: Recovered) -> None:
        """Take up a child that an earlier life left running."""
        self._found.append((spawn.id, child.runs[0], self._driver_of(spawn, child.runs[0], child)))
        self._course.run.meter.charge(ONE_SUB_AGENT)

    def take_ending(self, spawn: SpawnChild, result: RunResult) -> None:
        """Step the ending of a child that an earlier life never heard of."""
        run = self._course.run
        if worktrees := worktrees_of(run, spawn, self._services.host):
            self._leftovers.append(worktrees)
        self._course.step(completion(run, spawn.id, result))
        if ended := run.children.get(derived_id("run", run.request.id, spawn.id)):
            ended.finish(result)

    async def tidy_up(self) -> None:
        """Remove what those children left. Once that step is stored, nobody would know of it."""
        while self._leftovers:
            await self._leftovers.pop().remove()

    def open_nursery(self) -> AbstractAsyncContextManager[trio.Nursery | None]:
        """The children's, unless the run can have none: one costs 1.4 KiB, and slows a cancel."""
        is_needed = self._found or self._course.run.may_have_children
        return trio.open_nursery() if is_needed else _NO_NURSERY

    def resume(self, nursery: trio.Nursery | None) -> None:
        """Start the children that were reattached. The later ones join them in `nursery`."""
        self._nursery = nursery
        found, self._found = self._found, []
        for effect_id, request, driver in found:
            self._start(effect_id, request, driver)

    def spawn(self, spawn: SpawnChild) -> None:
        """Start a new child, or answer with why not."""
        run, services = self._course.run, self._services
        request = plan_child(run, spawn, services)
        if isinstance(request, RunResult):
            run.answers.tell_nowait(completion(run, spawn.id, request, started=False))
        elif not run.meter.reserve_sub_agent():
            run.answers.tell_nowait(BudgetRefused(effect_id=spawn.id, budget=Budget.SUB_AGENTS))
        else:
            driver = self._driver_of(spawn, request, self._new_session(request))
            self._start(spawn.id, request, driver)

    def cancel(self) -> None:
        """End every child, though the run goes on."""
        for child in self._course.run.children.values():
            child.cancel(CancelReason.USER)

    def _new_session(self, request: RunRequest) -> Recovered:
        inbox, lease = Inbox(tree=Tree(root=request.session)), self._course.log.lease
        log = SessionLog(request.session, StoredSession(inbox=inbox), lease, self._services)
        log.follow(self._services.journal.submit(Submit(request, lease)))
        return Recovered(log, inbox)

    def _driver_of(self, spawn: SpawnChild, request: RunRequest, session: Recovered) -> Driver:
        run, kernel = self._course.run, self._course.log.kernel
        child = live_child(run, spawn, request, self._services)
        briefed = briefing(spawn.terms.inherits, run.role, kernel, child.role)
        if (placement := self._services.placement) and is_placed(spawn, self._services):
            return placement.driver_of(child, session, briefed)
        return self._new_driver(child, session, self._services, briefed)

    def _start(self, effect_id: str, request: RunRequest, driver: Driver) -> None:
        assert self._nursery is not None, "only a role's own sub-agents are started"
        self._nursery.start_soon(self._await, effect_id, driver, name=f"session {request.session}")

    @trio.lowlevel.enable_ki_protection
    async def _await(self, effect_id: str, driver: Driver) -> None:
        run, result = self._course.run, await driver.drive()
        if result is not None:
            run.answers.tell_nowait(completion(run, effect_id, result))
