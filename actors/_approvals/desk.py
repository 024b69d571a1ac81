"""The approval actor."""

import logging
from collections.abc import Callable

import trio

from greenroom.actors._approvals.requests import Approver, Decision, request_of
from greenroom.actors._executors.executor import Executor
from greenroom.actors._journal import Journal, Ticket
from greenroom.actors._runs.jobs import Job, Jobs
from greenroom.actors._runs.live import LiveRun
from greenroom.effects._failures import contain
from greenroom.effects._host import Host
from greenroom.effects._stores.errors import ApprovalClosed
from greenroom.effects._stores.records import OpenApproval
from greenroom.effects._stores.writes import Decide
from greenroom.kernel import ApprovalError, Failure, FailureKind

_logger = logging.getLogger("greenroom.approvals")


class ApprovalDesk(Executor):
    """Puts each request to the callback, if there is one. No task waits for a person.

    Whoever decides, the decision is stored before the session hears of it.
    """

    def __init__(
        self,
        host: Host,
        journal: Journal,
        approver: Approver | None,
        find_run: Callable[[str], LiveRun | None],
    ) -> None:
        super().__init__()
        self.host = host
        self.approver = approver
        self._journal = journal
        self._find_run = find_run

    def _take(self, job: Job, jobs: Jobs) -> None:
        assert isinstance(job, ApprovalJob)
        # One that has expired is settled by its timer.
        if self.approver is not None and not self.expired(job.approval):
            jobs.start(job)

    def expired(self, approval: OpenApproval) -> bool:
        """Whether its time is up. The store cannot tell, since no timer runs between runtimes."""
        expires_at_ms = approval.request.expires_at_ms
        return expires_at_ms is not None and expires_at_ms <= self.host.now_ms()

    def is_open(self, approval: OpenApproval) -> bool:
        """Whether a request that the store lists can still be answered."""
        run = self._find_run(approval.run.id)
        return not self.expired(approval) and not (run and run.cancel_reason)

    def decide(self, approval: OpenApproval, decision: Decision) -> Ticket:
        """Store a decision and, if it is the first, pass it to the run."""
        answer = decision._answer(approval)

        def deliver(refusal: Exception | None) -> None:
            if refusal is None and (run := self._find_run(approval.run.id)):
                run.deliver(answer)

        write = Decide(approval_id=approval.id, token=self.host.new_id("decision"), answer=answer)
        return self._journal.submit(write, then=deliver)


class ApprovalJob(Job):
    """One open request. It runs only to ask the callback."""

    name = "approval"

    def __init__(self, approval: OpenApproval, run: LiveRun, desk: ApprovalDesk) -> None:
        self.effect_id = approval.request.id
        self.approval = approval
        self.is_work = desk.approver is not None
        self._run = run
        self._desk = desk
        self._scope = trio.CancelScope()

    def release(self) -> None:
        """Take the question back."""
        self._scope.cancel()

    async def perform(self) -> ApprovalError | None:
        """Ask the callback, until someone else answers or the request expires."""
        with self._scope:
            try:
                await self._desk.decide(self.approval, await self._ask()).wait()
            except ApprovalClosed:
                pass
            except BaseException as raised:
                return self._failure(contain(raised))
        return None

    async def _ask(self) -> Decision:
        assert self._desk.approver is not None
        verdict = await self._desk.host.call_either(self._desk.approver, request_of(self.approval))
        if isinstance(verdict, Decision):
            return verdict
        # Truthiness would let "no" approve.
        if not isinstance(verdict, bool):
            raise TypeError(f"approve= must return True, False or a Decision, not {verdict!r}.")
        return Decision.approve() if verdict else Decision.deny()

    def _failure(self, error: BaseException) -> ApprovalError:
        _logger.error("The approval callback failed", exc_info=error)
        self._run.cause = error
        message = f"The approval callback raised {type(error).__name__}."
        failure = Failure(FailureKind.INTERNAL, message)
        return ApprovalError(effect_id=self.effect_id, failure=failure)
