"""The supervisor for actors that come and go."""

from collections.abc import Awaitable, Callable
from typing import Any

import attrs
import trio

from greenroom.supervision._crashes import catch_crash, crash_from_kill, logger
from greenroom.supervision._errors import ActorStopped
from greenroom.supervision._mailbox import Mailbox
from greenroom.supervision._policy import DEFAULT_POLICY, Allowance, RestartPolicy
from greenroom.supervision._statistics import ActorState, ActorStatistics


@attrs.define(eq=False)
class _Member:
    name: str
    run: Callable[[], Awaitable[object]]
    mailbox: Mailbox[Any] | None
    on_give_up: Callable[[Exception], None] | None
    scope: trio.CancelScope = attrs.Factory(trio.CancelScope)  # What `kill` cancels.
    backing_off: bool = False
    restarts: int = 0
    allowance: Allowance | None = None  # Most members never need one.

    def restart(self) -> None:
        self.scope = trio.CancelScope()
        self.backing_off = False
        self.restarts += 1

    def give_up(self, crash: Exception) -> None:
        logger.error("Gave up on %r after %d restarts", self.name, self.restarts)
        if self.on_give_up is not None:
            try:
                self.on_give_up(crash)
            except Exception:
                logger.exception("on_give_up of %r failed", self.name)

    def statistics(self, pool_state: ActorState) -> ActorStatistics:
        state = ActorState.RESTARTING if self.backing_off else pool_state
        mailbox = None if self.mailbox is None else self.mailbox.statistics()
        return ActorStatistics(self.name, state, self.restarts, mailbox)


class Pool:
    """Supervises any number of independent actors, each for the price of one task.

    A member that returns is forgotten. One that crashes is restarted, on its own allowance of
    `policy`, and is dropped when that runs out. No member's fate affects another, or the pool.
    """

    def __init__(self, name: str, *, policy: RestartPolicy = DEFAULT_POLICY) -> None:
        self.name = name
        self._policy = policy
        self._state = ActorState.STOPPED
        self._nursery: trio.Nursery | None = None
        self._members: dict[_Member, None] = {}  # A set that keeps its order.

    async def run(self, *, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        """Host members until cancelled, then cancel them all at once and wait for them."""
        if self._state is not ActorState.STOPPED:
            raise RuntimeError(f"Pool {self.name!r} is already running.")
        try:
            async with trio.open_nursery() as self._nursery:
                try:
                    self._state = ActorState.RUNNING
                    task_status.started()
                    await trio.sleep_forever()
                finally:
                    self._state = ActorState.STOPPING
                    self._nursery = None
        finally:
            self._state = ActorState.STOPPED

    def start_soon(
        self,
        name: str,
        run: Callable[[], Awaitable[object]],
        *,
        mailbox: Mailbox[Any] | None = None,
        on_give_up: Callable[[Exception], None] | None = None,
    ) -> None:
        """Add a member that awaits `run()`. Its name need not be unique.

        If it runs out of restarts, `on_give_up` is called with its last crash. However it leaves
        the pool, `mailbox` is then closed. Raises `ActorStopped` if the pool is not running.
        """
        if self._nursery is None:
            raise ActorStopped(f"Pool {self.name!r} is {self._state}, so {name!r} cannot start.")
        member = _Member(name, run, mailbox, on_give_up)
        self._nursery.start_soon(self._keep, member, name=name)
        self._members[member] = None

    def kill(self, name: str) -> bool:
        """Cancel the running members called `name`, as a crash. Returns whether there were any."""
        scopes = [m.scope for m in self._members if m.name == name and not m.backing_off]
        for scope in scopes:
            scope.cancel()
        return bool(scopes)

    def statistics(self) -> ActorStatistics:
        """The pool and its members, oldest first."""
        members = tuple(member.statistics(self._state) for member in self._members)
        return ActorStatistics(self.name, self._state, children=members)

    async def _keep(self, member: _Member) -> None:
        """Run a member until it returns, or a crash leaves it no restart."""
        try:
            while True:
                crash = await catch_crash(member.name, member.run, member.scope)
                if crash is None:
                    if not member.scope.cancelled_caught:
                        return
                    crash = crash_from_kill(member.name)
                member.backing_off = True
                # An error on the way out of a cancelled pool is logged, and counts for nothing.
                await trio.lowlevel.checkpoint_if_cancelled()
                member.allowance = member.allowance or Allowance(self._policy)
                if (backoff := member.allowance.spend()) is None:
                    member.give_up(crash)
                    return
                del crash  # Its traceback holds all that the dead actor held.
                await trio.sleep(backoff)
                member.restart()
        finally:
            del self._members[member]
            if member.mailbox is not None:
                member.mailbox.close()
