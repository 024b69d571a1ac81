"""Sends a message to a session, whichever runtime has it."""

import math
from collections.abc import Sequence
from contextlib import suppress
from contextvars import copy_context
from typing import Literal, TypeAlias

import trio
from attrs import evolve

from greenroom.actors._agents.definition import Definition
from greenroom.actors._errors import SessionBusy, Unloaded
from greenroom.actors._ownership.steward import POLL_SECONDS
from greenroom.actors._runtime.core import Core
from greenroom.actors._sessions.actor import SessionActor
from greenroom.actors._sessions.casting import Part
from greenroom.effects._stores.budgets import BudgetKey
from greenroom.effects._stores.errors import DuplicateKey, LeaseLost
from greenroom.effects._stores.records import Inbox, RunRequest
from greenroom.effects._stores.writes import Submit
from greenroom.kernel import CancelReason

IfBusy: TypeAlias = Literal["queue", "reject", "interrupt"]

_RUNS_PER_SESSION = 64
# Two senders that waited for room without end could be waiting for each other.
_PATIENCE_OF_A_SENDER_SECONDS = 10


async def start(
    core: Core, request: RunRequest, agent: Definition, deps: object, if_busy: IfBusy
) -> RunRequest:
    """Store and queue a run, or find the one that has its key. Waits if the queue is full."""
    roster, casting = core.options.roster, core.sessions.casting
    if core.services.store.durable:
        roster.check_namesake(agent)
    if core.options.tracer is not None:
        request = evolve(request, traceparent=core.options.tracer.traceparent())
    part = casting.part(roster.cast(agent), copy_context(), deps)
    casting.check(part.role, request.limits)
    if request.budget is not None:
        budget = BudgetKey(request.session.tenant, request.budget)
        await core.services.treasury.check(budget, part.role.unpriced)
    while True:
        # Another caller's run with this key may come and go, or another runtime take the tree.
        with suppress(DuplicateKey, LeaseLost):
            if started := await _try_to_start(core, request, part, if_busy):
                return started


async def _try_to_start(
    core: Core, request: RunRequest, part: Part, if_busy: IfBusy
) -> RunRequest | None:
    store, key = core.services.store, request.key
    if key is not None and (first := await store.run_by_key(request.session, key)):
        if first.result is None:
            await core.sessions.wake(request.session, part.role)  # It may be an earlier runtime's.
        return first.request
    if store.shared and (busy := core.sessions.actor_of(request.session)):
        await busy.read_inbox()  # What others have sent comes first.
    found = await core.sessions.wake(request.session, part.role)
    if isinstance(found, Inbox):
        return await _post(core, request, part, if_busy, found.runs)
    if found.stranger is not None:
        queued = [*(run.request for run in found.runs.values()), found.stranger]
        return await _post(core, request, part, if_busy, queued)
    return await _hand_over(core, request, part, if_busy, found)


async def _hand_over(
    core: Core, request: RunRequest, part: Part, if_busy: IfBusy, actor: SessionActor
) -> RunRequest | None:
    """Give the run to the actor here."""
    queued = list(actor.runs.values())
    run = next((each for each in queued if request.key and each.request.key == request.key), None)
    if run is None:
        _refuse_if_busy(if_busy, [each.request for each in queued])
        if if_busy == "interrupt":
            for each in queued:
                each.cancel(CancelReason.USER)
        # One whose time is up is let in, to be cancelled at once.
        if len(queued) >= _RUNS_PER_SESSION and (seconds := _patience(core, request)):
            with trio.move_on_after(seconds), suppress(Unloaded):
                await queued[0].ending.wait()
            return None
        core.sessions.launch(actor)
        run = actor.submit(request, part)
    if run.stored is not None:
        await run.stored.wait()
    return run.request


async def _post(
    core: Core, request: RunRequest, part: Part, if_busy: IfBusy, queued: Sequence[RunRequest]
) -> RunRequest | None:
    """Leave the run in the tree's inbox, for whoever owns the tree when its turn comes."""
    _refuse_if_busy(if_busy, queued)
    if len(queued) >= _RUNS_PER_SESSION and if_busy == "queue" and _patience(core, request):
        await trio.sleep(POLL_SECONDS)
        return None
    casting = core.sessions.casting

    def note(refusal: Exception | None) -> None:
        if refusal is None:
            core.steward.visit_soon(request.root)
        else:
            casting.forget(request.root, request.id)

    casting.remember(request, part)
    await core.services.journal.submit(Submit(request), then=note).wait()
    return request


def _refuse_if_busy(if_busy: IfBusy, queued: Sequence[RunRequest]) -> None:
    if queued and if_busy == "reject":
        raise SessionBusy(
            f"Session {queued[0].session.id!r} is busy with run {queued[0].id!r}. Wait for it, or "
            'pass if_busy="queue" or "interrupt".'
        )


def _patience(core: Core, request: RunRequest) -> float:
    """The seconds that a run may still wait for room. Raises `SessionBusy` for a message."""
    now = core.services.host.now()
    seconds = math.inf if request.deadline is None else max(0.0, request.deadline - now)
    if request.envelope is None:
        return seconds
    waited = (core.services.host.now_ms() - request.created_ms) / 1000
    if waited >= _PATIENCE_OF_A_SENDER_SECONDS:
        raise SessionBusy(
            f"The mailbox of session {request.session.id!r} is full, with {_RUNS_PER_SESSION} "
            "unfinished runs. Send the message again later."
        )
    return min(seconds, _PATIENCE_OF_A_SENDER_SECONDS - waited)
