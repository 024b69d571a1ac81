"""The link from a scenario's handles to whichever life of the runtime is the current one."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import trio

from greenroom.actors._runs.outcome import Outcome
from greenroom.actors._runtime import following, operations, starting, steering
from greenroom.actors._runtime.core import Core
from greenroom.actors._runtime.link import Link
from greenroom.effects._stores.errors import ApprovalClosed
from greenroom.effects._stores.records import RunRequest, SessionKey
from greenroom.simulation._checks.check import Check
from greenroom.simulation._engine.approvers import Approvers
from greenroom.simulation._engine.roster import RememberingRoster
from greenroom.simulation._engine.stranding import RequestWaiters
from greenroom.simulation._engine.world import World

Operation = Callable[..., Awaitable[Any]]


class SimulatedLink(Link):
    """Repeats on the new core whatever a crash interrupted, and checks what is acknowledged."""

    def __init__(
        self,
        core: Core,
        world: World,
        roster: RememberingRoster,
        approvers: Approvers,
        request_waiters: RequestWaiters,
    ) -> None:
        super().__init__(core)
        self.request_waiters = request_waiters
        self._world = world
        self._roster = roster
        self._approvers = approvers
        self._calls: dict[trio.CancelScope, None] = {}  # A set that keeps its order.
        self._watchers: dict[Operation, Operation] = {
            starting.start: self._start,
            following.wait: self._wait,
            operations.decide: self._decide,
            operations.next_approval: self._next_approval,
            operations.open_approvals: self._open_approvals,
            following.find_run: self._find_run,
            steering._post: self._post,
        }

    def reattach(self, core: Core) -> None:
        """Move every handle, and every call in progress, to `core`."""
        self.core = core
        for scope in self._calls:
            scope.cancel()

    async def call(self, operation: Operation, /, *args: Any, **kwargs: Any) -> Any:
        """Run an operation, on as many cores as it takes."""
        if not trio.lowlevel.in_trio_task():
            return await self.on_trio(partial(self.call, operation, *args, **kwargs))
        watcher = self._watchers.get(operation)
        return await (
            watcher(*args, **kwargs) if watcher else self._call(operation, *args, **kwargs)
        )

    async def _call(self, operation: Operation, *args: Any, **kwargs: Any) -> Any:
        while True:
            with trio.CancelScope() as scope:
                self._calls[scope] = None
                try:
                    core = self.core
                    if not core.ready.is_set():
                        await core.ready.wait()
                    if core is self.core:
                        return await super().call(operation, *args, **kwargs)
                finally:
                    del self._calls[scope]

    async def _start(self, request: RunRequest, agent: Any, deps: object, if_busy: Any) -> Any:
        world = self._world
        world.run_asked_for(request, agent)
        self._roster.remember(request, agent, deps)

        async def start_once(core: Core) -> Any:
            if request.id in world.facts.runs:
                return request
            return await starting.start(core, request, agent, deps, if_busy)

        if if_busy == "interrupt":
            world.facts.interrupted.add(request.session)
        started = await self._call(start_once)
        world.run(started.id)
        return started

    async def _wait(self, request: RunRequest, cancel: Any = None) -> Outcome:
        run_id = request.id
        if cancel is not None:
            self._world.cancel_requested(run_id, str(cancel))
        outcome: Outcome = await self._call(following.wait, request, cancel)
        if run := self._world.run(run_id):
            self._world.judge(Check.outcome_returned, run, outcome)
        return outcome

    async def _decide(self, approval_id: str, viewer: str | None, decision: Any) -> None:
        await self._approvers.dawdle(approval_id)
        decided, core = self._world.facts.decided, self.core
        was_open = approval_id not in decided
        try:
            await self._call(operations.decide, approval_id, viewer, decision)
        except ApprovalClosed:
            # Unless it is this very decision that closed it, just before a crash.
            if core is self.core or not was_open or approval_id not in decided:
                raise
        if approval_id not in decided:
            self._world.broke("G4", f"A decision on {approval_id} was acknowledged, not stored.")

    async def _post(self, root: SessionKey, agent: str, command: Any, key: str) -> None:
        await self._call(steering._post, root, agent, command, key)
        if letter := self._world.facts.sessions[root].letters.get(key):
            letter.acknowledged = True
        else:
            self._world.broke("G4", f"A {command.kind} for {root} was acknowledged, not stored.")

    async def _next_approval(self, viewer: str | None) -> Any:
        with self.request_waiters.waiting():
            request = await self._call(operations.next_approval, viewer)
        self._check_tenant(viewer, request.tenant)
        return request

    async def _open_approvals(self, viewer: str | None) -> Any:
        approvals = await self._call(operations.open_approvals, viewer)
        self.request_waiters.polled(found=bool(approvals))
        for approval in approvals:
            self._check_tenant(viewer, approval.run.session.tenant)
        return approvals

    async def _find_run(self, run_id: str, viewer: str | None) -> Any:
        run = await self._call(following.find_run, run_id, viewer)
        self._check_tenant(viewer, run.request.session.tenant)
        return run

    def _check_tenant(self, viewer: str | None, owner: str | None) -> None:
        if viewer not in (None, owner):
            self._world.broke("G3", f"Tenant {viewer!r} was shown the work of {owner!r}.")
