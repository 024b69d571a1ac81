"""Has executors perform what was judged, in its time. Every failure becomes an observation."""

import math
from functools import partial
from typing import Any

import trio
from attrs import evolve, frozen

from greenroom.effects._failures import contain
from greenroom.effects._harness.backends import Backends
from greenroom.effects._harness.executor import EffectExecutor, Work
from greenroom.effects._harness.judging import Judgement
from greenroom.effects._harness.observations import Observation, Status, joined, setback
from greenroom.effects._harness.settings import Rules
from greenroom.effects._outputs.output import output_of
from greenroom.effects._requests.request import Batch, EffectRequest
from greenroom.effects._tools.context import Context
from greenroom.effects._tools.errors import Blocked, InDoubt, ToolError, disclose

_LEFT_OUT = setback(Status.CANCELLED, "an earlier one in the batch did not succeed", acted=False)


@frozen(kw_only=True)
class Performer:
    """Performs the effects of one call. Any approval that they need has been given."""

    rules: Rules
    backends: Backends
    context: Context[Any]

    async def perform(self, judgement: Judgement, seconds_left: float) -> Observation:
        """The observation, whose output has yet to pass the outlet."""
        request = judgement.request
        if isinstance(request, Batch):
            return await self._perform_batch(request, judgement.parts, seconds_left)
        return await self._perform_one(judgement, seconds_left, self.context.effect_id)

    async def _perform_batch(
        self, batch: Batch, parts: tuple[Judgement, ...], seconds: float
    ) -> Observation:
        observations = [_LEFT_OUT] * len(parts)
        waiting = list(reversed(range(len(parts))))
        ends_at = trio.current_time() + min(
            seconds, math.inf if batch.timeout is None else batch.timeout
        )

        async def work_through() -> None:
            while waiting:
                position = waiting.pop()
                seconds_left = max(0.0, ends_at - trio.current_time())
                # Executors pass it on as an idempotency key, so no two parts may share one.
                effect_id = f"{self.context.effect_id}.{position + 1}"
                part = parts[position]
                observations[position] = await self._perform_one(part, seconds_left, effect_id)
                if batch.fail_fast and observations[position].status is not Status.SUCCEEDED:
                    waiting.clear()

        async with trio.open_nursery() as nursery:
            for _ in range(min(batch.concurrency, len(parts))):
                nursery.start_soon(work_through)
        return joined(observations, self.rules.outlet)

    async def _perform_one(
        self, judgement: Judgement, seconds_left: float, effect_id: str
    ) -> Observation:
        request, executor = judgement.request, judgement.executor
        if judgement.ruling.verdict == "deny":
            return setback(Status.DENIED, judgement.ruling.reason, acted=False)
        if executor is None:
            reason = f"no executor performs {request.kind} ({request.summary()})"
            return setback(Status.FAILED, reason, acted=False)
        limits = (seconds_left, executor.timeout, request.timeout, self.rules.timeout)
        seconds = min(limit for limit in limits if limit is not None)
        if not seconds:
            return setback(Status.FAILED, "there was no time left to start it", acted=False)
        await trio.lowlevel.checkpoint_if_cancelled()
        deadline = min(self.backends.host.now() + seconds, self.context.deadline or math.inf)
        work = Work(
            confinement=judgement.confinement,
            ceiling=self.rules.ceiling,
            context=evolve(self.context, deadline=deadline, effect_id=effect_id),
            outlet=self.rules.outlet,
            backends=self.backends,
        )
        with trio.move_on_after(seconds) as scope:
            observation = await _attempt(executor, request, work, self.context.effect_id)
            if observation.status is Status.SUCCEEDED or not scope.cancel_called:
                return observation
        reason = f"it was stopped after {seconds:g} seconds, and may have taken effect."
        so_far = work.so_far() if work.so_far else ""
        return setback(Status.TIMED_OUT, f"{reason}\n{so_far}".rstrip(), acted=True)


async def _attempt(
    executor: EffectExecutor, request: EffectRequest, work: Work, id_of_call: str
) -> Observation:
    try:
        performing = partial(executor.perform, request, work)
        value = await work.host.perform_effect(performing, kind=request.kind, effect_id=id_of_call)
        output = output_of(value)
    except BaseException as raised:
        error = contain(raised)
        reason = disclose(error, f"The executor of {request.kind}")
        if isinstance(error, Blocked):
            return setback(Status.DENIED, reason, acted=False)
        status = Status.IN_DOUBT if isinstance(error, InDoubt) else Status.FAILED
        harmless = isinstance(error, ToolError) and error.nothing_happened
        return setback(status, reason, acted=not harmless)
    return Observation(Status.SUCCEEDED, output)
