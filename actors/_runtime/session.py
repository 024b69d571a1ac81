"""The handle of a conversation."""

from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, Generic, TypedDict, TypeVar, Unpack, get_args

import trio
from attrs import evolve

from greenroom.actors._agents.definition import Definition, Output
from greenroom.actors._agents.options import checked_limits
from greenroom.actors._inputs import (
    check_option_names,
    checked_images,
    checked_label,
    checked_text,
    json_object,
    optional_label,
)
from greenroom.actors._messages.outgoing import Outgoing
from greenroom.actors._runs.outcome import Outcome
from greenroom.actors._runtime import following, messages, operations, past, starting
from greenroom.actors._runtime.budgets import SharedBudget, budget_name
from greenroom.actors._runtime.core import CLEANUP_SECONDS
from greenroom.actors._runtime.messages import MessageOptions
from greenroom.actors._runtime.run import Run, RunEvents
from greenroom.actors._runtime.starting import IfBusy
from greenroom.actors._runtime.steering import Steering
from greenroom.effects._errors import GreenroomError
from greenroom.effects._ledger.ledger import Chain
from greenroom.effects._options import checked_switch
from greenroom.effects._seconds import checked_seconds
from greenroom.effects._stores.records import RunRequest
from greenroom.kernel import BudgetGrant, CancelReason, Image, Limits, Message, Task
from greenroom.supervision import cleanup_scope

Answer = TypeVar("Answer")

_WAKING = "[A signal has come. See the state of the task.]"


class RunOptions(TypedDict, total=False):
    """The keyword options of `run`, `start` and `stream`."""

    limits: Limits | None
    """Replaces the agent's limits for this run."""
    timeout: float | None
    """Seconds from now, waits included, after which the run is cancelled as `deadline`."""
    deps: object
    """What tools get as `Context.deps`. It is never stored."""
    metadata: Mapping[str, Any] | None
    """JSON values, which are stored, and reach tools, approval requests and children."""
    key: str | None
    """A key that this session has seen before gives its first run back."""
    if_busy: IfBusy
    """During another run: `queue` (the default), `reject`, or `interrupt` and cancel it."""
    images: Iterable[Image]
    """Pictures that go with the message."""
    dry_run: bool
    """Models are called and every tool call is checked, but no tool runs, at any depth."""
    budget: SharedBudget | str | None
    """A shared budget, or its name, for the model calls of this run and of all that it starts."""
    criteria: Iterable[str]
    """What this run must achieve. The model is asked once to check its work against them."""
    grant: BudgetGrant | None
    """Tightens the limits, and has the run report what it used."""


class Session(Steering, Generic[Output]):
    """A conversation with an agent, one run at a time. The same `id` continues it."""

    _agent: Definition[Output]

    async def start(self, prompt: str, **options: Unpack[RunOptions]) -> Run[Output]:
        """Send a message. It is stored before this returns, and the run goes on by itself."""
        return await self._start(self._request(prompt, options), options)

    async def run(self, prompt: str, **options: Unpack[RunOptions]) -> Outcome[Output]:
        """Send a message and wait for the end. Cancelling the caller cancels the run."""
        request = self._request(prompt, options)
        run = await self._start(request, options)
        try:
            return await run.wait()
        except BaseException as interruption:
            await self._cancel(request, interruption)
            raise

    @asynccontextmanager
    async def stream(self, prompt: str, **options: Unpack[RunOptions]) -> AsyncIterator[RunEvents]:
        """Send a message and watch its run. Leaving before the end cancels the run."""
        request = self._request(prompt, options)
        run = await self._start(request, options)
        try:
            yield run.events()
        except BaseException as interruption:
            await self._cancel(request, interruption)
            raise
        await self._cancel(request, None)

    async def send(
        self, to: "Session[Answer]", text: str, **options: Unpack[MessageOptions]
    ) -> Run[Answer]:
        """Store a message from this session, and give the run in which `to` reads it.

        Raises `MessageRefused` if that session's mailbox stays full.
        """
        message, post = self._message(text, options, to), self._link.core.services.post
        request = await self._link.on_trio(post.send, message, to._key, to._agent)
        return Run(self._link, request, to._agent._output)

    async def ask(
        self, to: "Session[Answer]", text: str, **options: Unpack[MessageOptions]
    ) -> Outcome[Answer]:
        """Send a message and wait for the end of its run. Cancelling the caller cancels that run.

        In one of this session's tools, it raises `Deadlock` if `to` is waiting for this session.
        """
        message, post = self._message(text, options, to), self._link.core.services.post
        outcome = await self._link.on_trio(post.ask, message, to._key, to._agent)
        return outcome._read_as(to._agent._output)

    async def publish(self, topic: str, text: str, **options: Unpack[MessageOptions]) -> list[Run]:
        """Send a message to every other session that subscribes to `topic`, and give their runs.

        Raises `MessageRefused` if any cannot take it, once all the others have it.
        """
        return await messages.publish(self._link, self._message(text, options, self), topic)

    async def subscribe(self, topic: str) -> None:
        """Receive the messages on one of its tenant's topics, in this and any later process."""
        self._check_is_root()
        courier = self._link.core.services.post.courier
        await courier.subscribe(self._key, checked_label("topic", topic), self._agent)

    async def unsubscribe(self, topic: str) -> None:
        """Receive no more of them. Those in its mailbox are still read."""
        courier = self._link.core.services.post.courier
        await courier.unsubscribe(self._key, checked_label("topic", topic))

    async def resume(self) -> list[Run[Output]]:
        """Go on with this session's unfinished runs, and no other's, and return them in order."""
        self._check_is_root()
        requests = await self._link.call(operations.resume_session, self._key, self._agent)
        agent = self._agent
        return [
            Run(self._link, request, agent._output if request.path == (agent.name,) else None)
            for request in requests
        ]

    async def history(self) -> list[Message]:
        """The stored conversation. The results of a turn appear once all of them are in."""
        return await self._link.call(operations.history, self._key)

    async def ledger(self) -> Chain:
        """What its tools were about to do, and what came of it. Raises `StoreError` if damaged."""
        return await self._link.call(operations.ledger, self._key)

    async def fork(self, *, turn: int | None = None, into: str | None = None) -> "Session[Output]":
        """A new session, with the id `into`, that begins with this one's conversation.

        A turn is one reply of the model with the results of its calls. The fork has those up to
        `turn`, counted from 1, or all that are whole. Nothing is run, and only messages are copied.
        """
        key = await self._link.call(past.fork, self._key, turn, into)
        return Session(self._link, self._agent, key)

    def export(self) -> AsyncIterator[bytes]:
        """All that is stored of it and its children as JSON Lines, for `async for`.

        Raises `SessionBusy` rather than finish an export in which a started call would run again.
        """
        return past.export(self._link, self._key)

    async def delete(self, *, cancel: bool = False) -> None:
        """Remove it for good, with its children. Raises `SessionNotFound`.

        With an unfinished run it raises `SessionBusy`, unless it is told to `cancel` that first.
        """
        await self._link.call(past.delete, self._key, checked_switch("cancel", cancel))

    async def _start(self, request: RunRequest, options: RunOptions) -> Run[Output]:
        deps, if_busy = options.get("deps"), options.get("if_busy", "queue")
        try:
            started = await self._link.call(starting.start, request, self._agent, deps, if_busy)
        except BaseException as interruption:
            if not isinstance(interruption, Exception):
                await self._cancel(request, interruption)
            raise
        return Run(self._link, started, self._agent._output)

    async def _cancel(self, request: RunRequest, interruption: BaseException | None) -> None:
        """Cancel the run that `request` made. If its key found another caller's, it made none."""
        if not self._link.core.sessions.casting.remembers(request.root, request.id):
            return
        reason = CancelReason.DEADLINE if await _is_timeout(interruption) else CancelReason.USER
        await self._link.on_trio(self._wait_cancelled, request, reason)

    async def _wait_cancelled(self, request: RunRequest, reason: CancelReason) -> None:
        # A run that was given up has stopped too, and the caller has an exception of its own.
        with cleanup_scope(CLEANUP_SECONDS), suppress(GreenroomError):
            await self._link.call(following.wait, request, reason)

    async def _wake(self, *, if_busy: IfBusy = "queue", key: str | None = None) -> None:
        options = RunOptions(if_busy=if_busy, key=key)
        await self._start(evolve(self._request(_WAKING, options), wakes=True), options)

    def _message(self, text: str, options: MessageOptions, to: "Session[Any]") -> Outgoing:
        if not isinstance(to, Session):
            raise TypeError(f"Give the recipient as runtime.session(agent, id=...), not {to!r}.")
        if to._link is not self._link:
            raise ValueError(f"Session {to.id!r} is of another runtime. Take both from one.")
        if to._key.tenant != self._key.tenant:
            raise ValueError(f"Session {to.id!r} is another tenant's, so no message can reach it.")
        self._check_is_root()
        to._check_is_root()
        return messages.outgoing(self._link, self._key.tenant, self.id, text, options)

    def _request(self, prompt: str, options: RunOptions) -> RunRequest:
        check_option_names(options, RunOptions)
        if (if_busy := options.get("if_busy", "queue")) not in get_args(IfBusy):
            raise ValueError(f'if_busy={if_busy!r}: give "queue", "reject" or "interrupt".')
        self._check_is_root()
        host = self._link.core.services.host
        limits, metadata = options.get("limits"), options.get("metadata")
        limits = self._agent.limits if limits is None else checked_limits(limits)
        if not isinstance(grant := options.get("grant"), BudgetGrant | None):
            raise TypeError(f'grant={grant!r}: give a BudgetGrant("id", tokens=...).')
        criteria = Task(criteria=options["criteria"]).criteria if "criteria" in options else ()
        if criteria and self._agent._plan:
            raise ValueError("A workflow has no model to check criteria. Give them to its agents.")
        return RunRequest(
            id=host.new_id("run"),
            session=self._key,
            root=self._key,
            path=(self._agent.name,),
            prompt=checked_text("The prompt", prompt),
            limits=grant.tighten(limits) if grant else limits,
            criteria=criteria or (),
            grant=grant,
            created_ms=host.now_ms(),
            timeout=checked_seconds("timeout", options.get("timeout")),
            metadata_json="{}" if metadata is None else json_object("metadata", metadata),
            key=optional_label("key", options.get("key")),
            interrupts=if_busy == "interrupt",
            images=checked_images(options["images"]) if "images" in options else (),
            dry_run=checked_switch("dry_run", options.get("dry_run", False)),
            budget=budget_name(options.get("budget"), self._key.tenant),
        )

    def __repr__(self) -> str:
        return f"<Session {self._key} with {self._agent.name}>"


async def _is_timeout(interruption: BaseException | None) -> bool:
    """Whether a deadline has cancelled the caller, who must raise `interruption` afterwards."""
    if not isinstance(interruption, trio.Cancelled) or interruption.source != "deadline":
        return False
    # It tells of the innermost scope, which may be a sleep that ended as the caller was cancelled.
    # A fresh one tells of the scopes that are still around us.
    try:
        await trio.lowlevel.checkpoint_if_cancelled()
    except trio.Cancelled as fresh:
        return fresh.source == "deadline"
    return True
