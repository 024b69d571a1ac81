"""The runtime's browser: started when it is wanted, and replaced when it has gone."""

import logging
from collections import defaultdict, deque

import trio

from greenroom.effects._executors.browser.actions import View
from greenroom.effects._executors.browser.process import Process, open_process
from greenroom.effects._executors.browser.requests import Browser
from greenroom.effects._executors.browser.visit import Visit
from greenroom.effects._executors.browser.windows import NO_PAGE
from greenroom.effects._executors.errors import failure
from greenroom.effects._executors.network.gate import Gate
from greenroom.effects._harness.backends import Backend
from greenroom.effects._host import Host
from greenroom.effects._tools.errors import Blocked, ToolError

_logger = logging.getLogger("greenroom.tools")


class BrowserBackend(Backend):
    """Gives each run a visit, and performs a run's actions one at a time, in order."""

    keeps_state = True
    name = "browser"

    def __init__(self, executable: str | None, host: Host) -> None:
        self._executable = executable
        self._host = host
        self._process: Process | None = None
        self._visits: dict[str, Visit] = {}
        self._turns: defaultdict[str, trio.StrictFIFOLock] = defaultdict(trio.StrictFIFOLock)
        self._arrivals: deque[Visit] = deque()
        self._has_arrivals = trio.Event()

    async def serve(self) -> None:
        """Start a browser whenever a visit waits and there is none."""
        while True:
            await self._wait_for_arrival()
            try:
                async with open_process(self._executable, self._host) as self._process:
                    await self._host_visits(self._process)
            except ToolError as error:
                # The model is told too, but only the host can put it right.
                _logger.error("The browser cannot be used: %s", error)
                self._turn_away(str(error))

    def give_up(self, crash: Exception) -> None:
        """Fail the visits that wait."""
        self._turn_away("the browser keeps failing.")

    async def end_run(self, run_id: str) -> None:
        """Close the run's context."""
        self._turns.pop(run_id, None)
        await self._close(run_id)

    async def act(
        self, request: Browser, gate: Gate, *, run_id: str, max_contexts: int
    ) -> tuple[View, list[str]]:
        """The page after the action, and the hosts that it was kept from. Raises `ToolError`."""
        async with self._turns[run_id]:
            if request.action == "open":
                visit = await self._visit_to_open(run_id, gate, max_contexts)
            else:
                visit = self._open_visit(run_id, gate)
            try:
                return await visit.act(request), visit.take_blocked()
            except ToolError:
                raise
            except BaseException:
                # Nothing else stops a script, a navigation or a click that waits for its moment.
                await self._close(run_id)
                raise

    async def _visit_to_open(self, run_id: str, gate: Gate, max_contexts: int) -> Visit:
        # News of a crash may still be on its way, and of playwright's own crash there is none.
        if self._process is not None and not self._process.gone.is_set():
            await self._process.ask(self._process.driver.ping)
        visit = self._visits.get(run_id)
        if visit is not None and visit.gate == gate and not visit.is_over:
            return visit
        await self._close(run_id)
        if sum(not each.is_over for each in self._visits.values()) >= max_contexts:
            message = f"the browser is at its limit of {max_contexts} runs. Try again later."
            raise failure(message)
        visit = self._visits[run_id] = Visit(gate)
        self._arrivals = deque(each for each in (*self._arrivals, visit) if not each.is_over)
        self._has_arrivals.set()
        return visit

    def _open_visit(self, run_id: str, gate: Gate) -> Visit:
        visit = self._visits.get(run_id)
        if visit is None or visit.is_over:
            raise failure(NO_PAGE)
        if not visit.gate.is_within(gate):
            raise Blocked("the open page may reach hosts that this action may not. Open it again.")
        return visit

    async def _close(self, run_id: str) -> None:
        if visit := self._visits.pop(run_id, None):
            await visit.close()

    async def _host_visits(self, process: Process) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._admit, process, nursery)
            await process.gone.wait()
            nursery.cancel_scope.cancel()

    async def _admit(self, process: Process, nursery: trio.Nursery) -> None:
        while True:
            await self._wait_for_arrival()
            if process.gone.is_set():
                return
            nursery.start_soon(self._arrivals.popleft().live, process)

    async def _wait_for_arrival(self) -> None:
        while not self._arrivals:
            self._has_arrivals = trio.Event()
            await self._has_arrivals.wait()

    def _turn_away(self, reason: str) -> None:
        while self._arrivals:
            self._arrivals.popleft().end(reason)
