"""A run that this runtime is working on."""

import json
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import trio

from greenroom.actors._agents.descent import Descent
from greenroom.actors._agents.roles import Role
from greenroom.actors._journal import Ticket
from greenroom.actors._runs.caller import Caller
from greenroom.actors._runs.feed import Feed
from greenroom.actors._runs.jobs import Jobs
from greenroom.actors._runs.meter import Meter
from greenroom.actors._runs.outcome import Outcome, outcome_of
from greenroom.actors._runs.tracing import RunTrace, Tracer
from greenroom.actors._runs.turnstile import Turnstile
from greenroom.effects._harness.backends import Backends
from greenroom.effects._host import Host
from greenroom.effects._stores.records import RunRequest, SessionKey, effect_id_of
from greenroom.effects._tools.context import Context
from greenroom.kernel import Answer, ApprovalResult, CancelReason, RunResult
from greenroom.supervision import Mailbox, Request

if TYPE_CHECKING:
    from greenroom.actors._runs.worktrees import Worktrees


class LiveRun:
    """The part of a run that others hold on to. It outlives a restart of its session actor.

    It stays in `registry`, and among its parent's `children`, until it ends or is given up.
    """

    descent: tuple[Descent, ...] = ()
    """The steps from the root down to it."""
    cut_short_by: str | None = None
    turnstile: Turnstile | None = None
    """Its tree's, once that has had a child."""

    def __init__(
        self,
        request: RunRequest,
        role: Role,
        caller: Caller,
        registry: "LiveRuns",
        parent: "LiveRun | None" = None,
    ) -> None:
        self.request = request
        self.role = self._first_role = role
        self.caller = caller
        self.parent = parent
        self.children: dict[str, LiveRun] = {}
        self.meter: Meter = Meter(request.limits, parent.meter if parent else None)
        self.feed = Feed()
        # Never full, since each pending effect has at most one answer. None only wakes its reader.
        self.answers: Mailbox[Answer | None] = Mailbox(math.inf)
        self.stored: Ticket | None = None
        self.ending: Request[Outcome] = Request()
        self.jobs: Jobs | None = None
        self.alarm: trio.CancelScope | None = None
        self.on_cancel: Callable[[LiveRun, CancelReason], None] | None = None
        self.on_lull: Callable[[], None] | None = None
        self._is_about_to_park = False
        self.cancel_reason: CancelReason | None = parent.cancel_reason if parent else None
        self.stopping: bool = parent.stopping if parent else False
        self.prompt_is_fresh = False
        self.worktrees: Worktrees | None = None
        self.cause: BaseException | None = None
        self._registry = registry
        registry[request.id] = self
        if parent is not None:
            parent.children[request.id] = self
            self.turnstile = parent.turnstile = parent.turnstile or Turnstile()
            self.turnstile.children += 1
        self.trace: RunTrace | None = registry.tracer.follow(self) if registry.tracer else None

    @property
    def ids(self) -> tuple[str, str]:
        """Those of its session and of itself."""
        return self.request.session.id, self.request.id

    @property
    def root(self) -> "LiveRun":
        """The run at the top of its tree."""
        run = self
        while run.parent is not None:
            run = run.parent
        return run

    @property
    def deadline(self) -> float | None:
        """When the root's timeout cancels the tree, in seconds since the epoch."""
        return self.parent.deadline if self.parent else self.request.deadline

    @property
    def may_have_children(self) -> bool:
        """Whether its agent has sub-agents, or may hand the conversation to one that does."""
        return bool(self._first_role.children or self._first_role.team)

    @property
    def is_parked(self) -> bool:
        """Whether its session has stored all that it has, and waits for an answer."""
        return self._is_about_to_park or self.answers.is_awaited

    def tree(self) -> Iterator["LiveRun"]:
        """Itself and all its live descendants."""
        yield self
        for child in self.children.values():
            yield from child.tree()

    async def context(
        self,
        host: Host,
        call_id: str | None = None,
        report: Callable[[str], None] = lambda _: None,
        backstage: object = None,
    ) -> Context[Any]:
        """What user code may know of the run, and of one of its calls."""
        request = self.request
        return Context(
            deps=await self.caller.deps(request, host),
            tenant=request.session.tenant,
            metadata=json.loads(request.metadata_json),
            effect_id=effect_id_of(request.id, call_id) if call_id else "",
            session_id=request.session.id,
            run_id=request.id,
            deadline=self.deadline,
            report=report,
            host=host,
            outlet=self.role.rules.outlet,
            backstage=backstage,
        )

    def redact(self, text: str) -> str:
        """`text` without the host's secrets and its models' keys."""
        for model in self.role.models:
            text = model._redact(text)
        return self.role.rules.outlet.redact(text)

    def cast_speaker(self, speaker: str) -> None:
        """Take the role of the agent that has the conversation."""
        if speaker != self.role.settings.speaker:
            self.role = self._first_role.speaking(speaker)

    def take_answers(self) -> list[Answer]:
        """Those that have come."""
        answers = self.answers.drain()
        return list(filter(None, answers)) if answers else []

    def nudge(self) -> None:
        """Wake its session, which has letters."""
        if not self.answers.statistics().waiting:
            self.answers.tell_nowait(None)

    async def refresh_tools(self, backends: Backends) -> None:
        """Take up the tools that its role's servers have now. Raises `ToolError`."""
        listings = []
        for server in self.role.servers:
            ask = partial(server.list_tools, backends, self.role.rules.ceiling)
            kind = server.kinds[0].kind
            listings.append((server, await backends.host.perform_effect(ask, kind=kind)))
        if tuple(listings) != self.role.listings:
            self.role = self.role.with_listings(listings)

    def cancel(self, reason: CancelReason) -> None:
        """End the run and its descendants. Every cancel comes through here, past the mailbox.

        It is too late once the run is stopping: a child that has stopped can store no ending.
        """
        if self.cancel_reason is not None or self.stopping or self.ending.done:
            return
        self.cancel_reason = reason
        self.disarm()
        if self.jobs is not None:
            self.jobs.close()
        if self.on_cancel is not None:
            self.on_cancel(self, reason)
        for child in self.children.values():
            child.cancel(reason)

    def stop(self) -> None:
        """Start nothing more, let started tools finish, and leave the run to be resumed."""
        self.stopping = True
        self.disarm()
        self.close_if_stopped()
        for child in self.children.values():
            child.stop()

    def cut_short(self, reason: str) -> None:
        """Cancel the tools that a stopping run would have let finish."""
        self.cut_short_by = reason
        if self.jobs is not None:
            self.jobs.close(reason=reason)
        for child in self.children.values():
            child.cut_short(reason)

    def note_lull(self) -> None:
        """Tell the tree's actor that this run, which is about to wait, has no work."""
        if (on_lull := self.root.on_lull) is not None:
            self._is_about_to_park = True
            on_lull()
            self._is_about_to_park = False

    def close_if_stopped(self) -> None:
        """Cancel the jobs of a stopping run, once that would leave nothing in doubt."""
        if self.stopping and self.jobs and not any(job.must_finish for job in self.jobs):
            self.jobs.close()

    def disarm(self) -> None:
        """End the task that waits for the run's timeout."""
        if self.alarm is not None:
            self.alarm.cancel()

    def deliver(self, decision: ApprovalResult) -> None:
        """Pass on a stored decision, and ask nobody else about it."""
        self.answers.tell_nowait(decision)
        if self.jobs is not None:
            self.jobs.remove(decision.effect_id)

    def finish(self, result: RunResult) -> None:
        """Tell the waiters, now that the ending is stored and nothing of the run is left."""
        self._registry.settle_cancel(self.request)
        self.ending.answer(outcome_of(self.request.id, result, self.cause))
        self._leave(result)

    def give_up(self, error: Exception) -> None:
        """Fail the waiters of the run and its descendants, which stay unfinished in the store."""
        for child in list(self.children.values()):
            child.give_up(error)
        if self.cancel_reason is not None and not self.ending.done:
            self._registry.owe_cancel(self.request, self.cancel_reason)
        self.ending.fail(error)
        self._leave(error)

    def _leave(self, ending: RunResult | Exception) -> None:
        if self.trace is not None:
            self.trace.end(ending)
        self.disarm()
        self.jobs = self.on_cancel = self.on_lull = None
        self.feed.wake()
        if self._registry.get(self.request.id) is self:
            del self._registry[self.request.id]
        if self.parent and self.turnstile and self.parent.children.pop(self.request.id, None):
            self.turnstile.children -= 1


class LiveRuns(dict[str, LiveRun]):
    """The live runs of a runtime by id, and the cancels that its store was too ill to take."""

    def __init__(self, tracer: Tracer | None) -> None:
        super().__init__()
        self.tracer = tracer
        self._owed: dict[SessionKey, dict[str, CancelReason]] = {}

    def owe_cancel(self, request: RunRequest, reason: CancelReason) -> None:
        """Remember that a run which is still unfinished in the store must not go on."""
        self._owed.setdefault(request.root, {})[request.id] = reason

    def owed_cancels(self, root: SessionKey) -> dict[str, CancelReason]:
        """What must be cancelled again when a tree is woken."""
        return self._owed.get(root, {})

    def settle_cancel(self, request: RunRequest) -> None:
        """Forget the cancel of a run that has ended."""
        if self._owed and (owed := self._owed.get(request.root)):
            owed.pop(request.id, None)
            if not owed:
                del self._owed[request.root]
