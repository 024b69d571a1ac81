"""The simulated process: a runtime that can lose an actor, or die and come back."""

from collections.abc import Callable
from functools import partial

import trio
from attrs import evolve

from greenroom.actors._runtime import following, operations
from greenroom.actors._runtime.core import Core
from greenroom.actors._runtime.options import Options
from greenroom.actors._sessions.actor import SessionActor
from greenroom.effects._stores.writes import Decide
from greenroom.kernel import CancelReason
from greenroom.simulation._asyncio.origins import Life, current_life
from greenroom.simulation._engine.approvers import Approvers
from greenroom.simulation._engine.host import SimulatedHost
from greenroom.simulation._engine.link import SimulatedLink
from greenroom.simulation._engine.roster import RememberingRoster
from greenroom.simulation._engine.scheduler import Scheduler
from greenroom.simulation._engine.setup import Setup
from greenroom.simulation._engine.stacks import descends_from
from greenroom.simulation._engine.store import SimulatedStore
from greenroom.simulation._engine.stranding import RequestWaiters
from greenroom.simulation._engine.witness import Witness
from greenroom.simulation._engine.world import World
from greenroom.supervision import ActorState

_SHARED_ACTORS = ("journal", "approvals", "tools", "steward")


class Process:
    """Starts each life of the runtime in `nursery`, over one store and one host."""

    def __init__(
        self, setup: Setup, seed: int, world: World, scheduler: Scheduler, nursery: trio.Nursery
    ) -> None:
        self._world = world
        self._scheduler = scheduler
        self._nursery = nursery
        self._witness = witness = Witness(world)
        self._approvers = Approvers(world, witness)
        self._host = SimulatedHost(world, seed, setup, self._mark_as_mortal)
        self.store = SimulatedStore(world, seed, witness, self._decided)
        roster = RememberingRoster(
            setup.agents, setup.models, setup.tools, keep_deps=setup.deps is None
        )
        options = Options(
            roster=roster,
            deps=setup.deps,
            approve=setup.approve,
            threads=setup.threads,
            tracer=None,
        )
        approve = options.approve and self._approvers.around(options.approve, self._host)
        self._options = evolve(options, approve=approve)
        self._lives: list[Core] = []
        self._root: trio.lowlevel.Task | None = None
        waiters = RequestWaiters(scheduler)
        self.link = SimulatedLink(self._start_life(), world, roster, self._approvers, waiters)

    @property
    def core(self) -> Core:
        """The current life."""
        return self._lives[-1]

    def inject(self, kind: str, site: str) -> None:
        """Let a fault that can strike between any two steps do so, if the plan has it."""
        if not self.core.ready.is_set():
            return
        fault = partial(self._world.fault, kind, site)
        if kind == "crash":
            if fault(self._crash_points):
                self._crash()
        elif kind == "unload":
            if root := fault(lambda: list(self._waiting_trees())):
                self._world.excuses["all"] += 1  # It takes time to come back from a slow store.
                self._waiting_trees()[root].stop()
        elif kind == "actor_crash":
            if name := fault(lambda: list(self._killers())):
                self._kill(name)
        elif run_id := fault(partial(self._cancellable, roots_only=kind == "deadline")):
            reason = CancelReason.DEADLINE if kind == "deadline" else CancelReason.USER
            self._world.cancel_requested(run_id, str(reason))
            self.core.services.runs[run_id].cancel(reason)

    async def close(self) -> None:
        """Shut the current life down, and wait for its tasks."""
        self._world.facts.closing = True
        await self._resumed.wait()
        # In memory a runtime unloads nothing, so its shutdown looks for no tree that is.
        for run in list(self._world.facts.unfinished.values()):
            live = self.core.services.runs.get(run.request.id)
            if run.parent is None and (live is None or live.stopping):
                await following.wait(self.core, run.request, CancelReason.HOST_SHUTDOWN)
        await self.core.shut_down()
        await self._ended.wait()

    def bury(self) -> None:
        """End every life, the crashed ones too, now that nothing they do is seen."""
        self._scheduler.thaw()
        for core in self._lives:
            core.abort()

    def _start_life(self) -> Core:
        core = Core(self._options, self.store, self._host)
        self._lives.append(core)
        self._root, self._life = None, Life()
        self._resumed, self._ended = trio.Event(), trio.Event()
        self._nursery.start_soon(self._live, core, self._resumed, self._ended, name="process")
        return core

    async def _live(self, core: Core, resumed: trio.Event, ended: trio.Event) -> None:
        self._root = trio.lowlevel.current_task()
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(core.serve, name="greenroom")
                await core.ready.wait()
                if len(self._lives) > 1:
                    with self._world.excusing("all"):
                        await operations.resume(core, None)
                    self._world.record("resumed")
                resumed.set()
        except* Exception as errors:
            self._world.broke("G7", f"The runtime died: {errors.exceptions[0]!r}", errors)
        finally:
            ended.set()

    def _has(self, task: trio.lowlevel.Task) -> bool:
        """Whether a task is of the current life. One that acts for asyncio code is in no tree."""
        if task.context.get(current_life) is self._life:
            return True
        return self._root is not None and descends_from(task, self._root)

    def _mark_as_mortal(self) -> None:
        """Whatever the current task starts on asyncio dies with it."""
        if self._has(trio.lowlevel.current_task()):
            current_life.set(self._life)

    def _cancellable(self, *, roots_only: bool) -> list[str]:
        # One that is stopping is cancelled through its inbox, which takes more than an instant.
        runs = [run for run in self.core.services.runs.values() if not run.stopping]
        return [run.request.id for run in runs if not (roots_only and run.parent)]

    def _waiting_trees(self) -> dict[str, SessionActor]:
        return {str(actor.key): actor for actor in self.core.sessions if actor.only_waits()}

    def _crash_points(self) -> list[str]:
        has_work = self.core.services.runs or self._world.facts.unfinished
        return ["runtime"] if has_work else []

    def _crash(self) -> None:
        self._scheduler.freeze(filter(self._has, self._scheduler.tasks))
        self._life.frozen = True
        self._world.record("crashed")
        facts = self._world.facts
        for run in facts.unfinished.values():
            run.crashes += 1
            run.at_work = []
        # A run that was not yet stored is sent again, as new.
        for run_id in facts.cancelled.keys() - facts.runs.keys():
            del facts.cancelled[run_id]
        self.link.reattach(self._start_life())

    def _killers(self) -> dict[str, Callable[[str], bool]]:
        core = self.core
        if not core.services.runs:
            return {}
        killers: dict[str, Callable[[str], bool]] = {}
        for actor in core.supervisor.statistics().children:
            if actor.name in _SHARED_ACTORS and actor.state is ActorState.RUNNING:
                killers[actor.name] = core.supervisor.kill
        for pool in (core.services.models.pool, core.session_pool):
            for member in pool.statistics().children:
                if member.state is ActorState.RUNNING:
                    killers[member.name] = pool.kill
        return killers

    def _kill(self, name: str) -> None:
        self._world.excuses["all"] += 1  # It is away for a back-off.
        for live in self.core.services.runs.values():
            run = self._world.facts.runs.get(live.request.id)
            if run is not None and name == f"session {run.request.root}":
                run.crashes += 1
        self._killers()[name](name)

    def _decided(self, decision: Decide) -> None:
        self._approvers.answer_again(self.core, decision)
        # Nobody polls this store, and the tree may be unloaded.
        root = self._witness.approvals[decision.approval_id].run.root
        if (actor := self.core.sessions.actor_of(root)) is None or actor.is_leaving:
            self.core.steward.visit_soon(root)
