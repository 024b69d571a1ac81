"""The actor of a root session: one task, which works through the session's runs in order."""

from collections.abc import Callable
from contextlib import suppress

import trio

from greenroom.actors._errors import RuntimeClosed
from greenroom.actors._runs.live import LiveRun
from greenroom.actors._sessions.driver import RunDriver
from greenroom.actors._sessions.log import SessionLog
from greenroom.actors._sessions.recovery import Recovered, recover
from greenroom.actors._sessions.services import Services
from greenroom.effects._groups import first_leaf
from greenroom.effects._stores.errors import StoreError
from greenroom.effects._stores.writes import Submit, Withdraw
from greenroom.kernel import CancelReason, RunResult, Termination


class SessionActor:
    """Lives only while its session has runs, so an idle session has no task.

    The whole tree restarts from the journal if any session in it crashes.
    """

    def __init__(
        self, session: Recovered, services: Services, on_exit: Callable[["SessionActor"], None]
    ) -> None:
        self.key = session.log.key
        self.runs: dict[str, LiveRun] = {}
        self.idle_log: SessionLog | None = None
        """Set once every run has ended and is stored."""
        self._recovered: Recovered | None = session
        self._services = services
        self._on_exit = on_exit

    def enqueue(self, run: LiveRun) -> None:
        """Queue a run that is already stored."""
        if self.runs:
            run.on_cancel = self._withdraw
        self.runs[run.request.id] = run

    def submit(self, run: LiveRun) -> None:
        """Queue a new run and store it. Both happen even if its caller is cancelled."""

        def drop_if_refused(refusal: Exception | None) -> None:
            if refusal is not None:
                self.runs.pop(run.request.id, None)
                run.give_up(refusal)

        self.enqueue(run)
        run.stored = self._services.journal.submit(Submit(run.request), then=drop_if_refused)

    @trio.lowlevel.enable_ki_protection
    async def serve(self) -> None:
        """Return when no run is left. Store trouble stops the tree, and leaves it resumable."""
        try:
            await self._serve()
        except* StoreError as trouble:
            error = first_leaf(trouble)
            assert isinstance(error, StoreError)
            self.give_up(error)
        else:
            self.give_up(RuntimeClosed())  # Runs are left only if they were stopped.

    def give_up(self, error: Exception) -> None:
        """Fail whoever waits for the runs that are left."""
        for run in self.runs.values():
            run.give_up(error)
        self.runs.clear()
        self._on_exit(self)

    async def _serve(self) -> None:
        # Taken out, so that a restart finds none and goes back to the store.
        session, self._recovered = self._recovered, None
        session = session or await self._reload()
        while self.runs:
            run = next(iter(self.runs.values()))
            run.on_cancel = None
            if run.stored is not None:
                with suppress(StoreError):  # A refusal has already ended the run.
                    await run.stored.wait_landed()
            if not run.ending.done:
                if await RunDriver(run, session, self._services).drive() is None:
                    return
                session = Recovered(session.log)
            self.runs.pop(run.request.id, None)
        self.idle_log = session.log

    async def _reload(self) -> Recovered:
        services = self._services
        await services.journal.wait_settled()
        session = await recover(self.key, services)
        # Only the first run can have stored its ending just before the crash.
        first = next(iter(self.runs.values()), None)
        stored = first and await services.store.run(first.request.id)
        if first and stored and stored.result:
            first.finish(stored.result)
        return session

    def _withdraw(self, run: LiveRun, reason: CancelReason) -> None:
        """End a run that waits behind another. Its message never enters the conversation."""
        result = RunResult(termination=Termination.USER_ABORT, cancel_reason=reason)

        def end(refusal: Exception | None) -> None:
            self.runs.pop(run.request.id, None)
            if refusal is None:
                run.finish(result)
            else:
                run.give_up(refusal)

        run.stored = self._services.journal.submit(Withdraw(run.request.id, result), then=end)
