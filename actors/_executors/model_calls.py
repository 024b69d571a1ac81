"""One model call: queued, timed and retried, and passed to the next model if all that fails."""

import logging

import trio
from attrs import evolve

from greenroom.actors._executors import prompting
from greenroom.actors._executors.models import ModelExecutor, ModelExecutors
from greenroom.actors._runs.jobs import Job
from greenroom.actors._runs.live import LiveRun
from greenroom.effects._failures import contain
from greenroom.effects._harness.backends import Backends
from greenroom.effects._models.errors import ModelError
from greenroom.effects._models.model import Model, ModelRequest
from greenroom.effects._tools.errors import Blocked, ToolError
from greenroom.kernel import (
    Answer,
    Budget,
    BudgetRefused,
    CallProvider,
    Failure,
    FailureKind,
    Interrupted,
    ProviderError,
    ProviderResult,
    Reply,
    Usage,
)
from greenroom.kernel._values.budgets import ONE_MODEL_CALL, usage_of

_logger = logging.getLogger("greenroom.models")

_FIRST_BACKOFF_SECONDS = 0.5
_LONGEST_BACKOFF_SECONDS = 30.0
_LONGEST_RETRY_AFTER_SECONDS = 300.0


_NOTHING_USED = Usage()


class _OverBudget(Exception):
    def __init__(self, budget: Budget) -> None:
        super().__init__()
        self.budget = budget


class ModelJob(Job):
    """A permit covers one attempt, never a back-off or the agent's own code."""

    name = "model call"
    _culprit = "A hook or the instructions function"

    def __init__(
        self, effect: CallProvider, run: LiveRun, executors: ModelExecutors, backends: Backends
    ) -> None:
        self.effect_id = effect.id
        self._effect = effect
        self._run = run
        self._executors = executors
        self._backends = backends
        self._host = backends.host
        self._draft: list[str] = []
        self._used = _NOTHING_USED

    def interruption(self) -> Interrupted:
        """With the text that was shown, and the use of a reply that a hook was still judging."""
        text = "".join(self._draft)
        usage = None if self._used is _NOTHING_USED else self._used
        return Interrupted(effect_id=self.effect_id, started=self.started, text=text, usage=usage)

    async def perform(self) -> Answer:
        """Answer with the reply, or with why there is none."""
        try:
            return await self._prompt_and_judge()
        except _OverBudget as refusal:
            return BudgetRefused(effect_id=self.effect_id, budget=refusal.budget)
        except BaseException as raised:
            failure = self._failure(contain(raised))
        self._draft = self._run.feed.begin_draft()
        usage = ONE_MODEL_CALL if self.started and self._used is _NOTHING_USED else self._used
        return ProviderError(effect_id=self.effect_id, failure=failure, usage=usage)

    async def _prompt_and_judge(self) -> Answer:
        effect, run = self._effect, self._run
        may_be_stale = run.prompt_is_fresh or run.role.prompt_can_change
        if may_be_stale and (
            changed := await prompting.changed_prompt(effect, run, self._backends)
        ):
            return changed
        role = run.role
        request = ModelRequest(
            instructions=effect.instructions,
            messages=effect.messages,
            tools=effect.tools,
            agent=role.name,
            session_id=run.request.session.id,
            run_id=run.request.id,
            closing=effect.closing,
            output_schema_json=role.output.schema_json if role.output else None,
        )
        if role.model_hooks:
            request = await prompting.before_model(request, run, self._host)
        model, reply = await self._ask_each_model(request)
        cost, objection = None, None
        if model.prices or run.meter.counts or role.model_hooks:
            cost = self._count(model, reply)
        if role.model_hooks or role.output:
            reply, objection = await prompting.after_model(reply, self._used, run, self._host)
        return ProviderResult(effect_id=effect.id, reply=reply, cost=cost, objection=objection)

    def _count(self, model: Model, reply: Reply) -> float | None:
        """Put a reply on the meter, and give its cost."""
        effect = self._effect
        used = usage_of(reply, effect.instructions, effect.messages, effect.tools)
        if model.prices is not None:
            cost = model.prices.cost(
                input_tokens=used.input_tokens,
                output_tokens=used.output_tokens,
                cached_tokens=reply.cached_tokens,
                cache_write_tokens=reply.cache_write_tokens,
            )
            used = evolve(used, cost=cost)
        self._used = used
        self._run.meter.charge(evolve(used, model_calls=0))
        return used.cost

    async def _ask_each_model(self, request: ModelRequest) -> tuple[Model, Reply]:
        *others, last = self._run.role.models
        for model in others:
            # To wait out a Retry-After is to retry, and this model is not to be retried.
            if not model.retries and self._executors.serving(model).pause_left(model):
                continue
            try:
                return model, await self._ask_with_retries(model, request)
            except ModelError as error:
                _logger.warning("%s failed, so the next model is tried. %s", model.name, error)
        return last, await self._ask_with_retries(last, request)

    async def _ask_with_retries(self, model: Model, request: ModelRequest) -> Reply:
        executor = self._executors.serving(model)
        while True:
            try:
                return await self._ask_in_turn(model, request, executor)
            except (_OverBudget, trio.Cancelled):
                raise
            except BaseException as raised:
                error = contain(raised)
            self._draft = self._run.feed.begin_draft()
            pause = self._pause_before_retry(model, error, request.attempt)
            if pause is None:
                if not isinstance(error, ModelError):
                    self._culprit = model.name
                raise error
            await trio.sleep(pause)
            request = evolve(request, attempt=request.attempt + 1)

    async def _ask_in_turn(
        self, model: Model, request: ModelRequest, executor: ModelExecutor
    ) -> Reply:
        """Waits out a Retry-After without the permit, which other models of the endpoint need."""
        while True:
            async with executor.permit(model, self._run.request.root):
                pause = executor.pause_left(model)
                if not pause:
                    return await self._ask(model, request, executor)
            await trio.sleep(self._with_jitter(pause))

    async def _ask(self, model: Model, request: ModelRequest, executor: ModelExecutor) -> Reply:
        run = self._run
        if not self.started and (
            spent := run.meter.reserve_model_call(closing=self._effect.closing)
        ):
            raise _OverBudget(spent)
        self.started = True
        self._draft = run.feed.begin_draft()
        # Text that a hook may yet refuse must not be shown first.
        is_held_back = any(hooks.after_model for hooks in run.role.model_hooks)
        show = _discard if is_held_back else self._show
        if model.timeout is None:
            return await self._host.ask_model(model, request, show, executor.connections)
        with trio.move_on_after(model.timeout):
            return await self._host.ask_model(model, request, show, executor.connections)
        message = f"{model.name} did not answer within its timeout of {model.timeout:g} seconds."
        raise ModelError(message, kind=FailureKind.TIMEOUT)

    def _show(self, text: str) -> None:
        if text:
            self._draft.append(text)
            self._run.feed.wake()

    def _pause_before_retry(self, model: Model, error: BaseException, attempt: int) -> float | None:
        if not isinstance(error, ModelError) or not error.transient:
            return None
        if error.retry_after is None:
            doubled = _FIRST_BACKOFF_SECONDS * 2 ** min(attempt, 16)
            pause = min(doubled, _LONGEST_BACKOFF_SECONDS)
        elif error.retry_after <= _LONGEST_RETRY_AFTER_SECONDS:
            pause = max(0.0, error.retry_after)
            self._executors.serving(model).pause(model, pause)
        else:
            return None
        return self._with_jitter(pause) if attempt < model.retries else None

    def _with_jitter(self, seconds: float) -> float:
        return seconds * self._host.random.uniform(1.0, 1.25)

    def _failure(self, error: BaseException) -> Failure:
        if isinstance(error, ModelError):
            return Failure(error.kind, str(error))
        if isinstance(error, ToolError):
            kind = (
                FailureKind.BLOCKED if isinstance(error, Blocked) else FailureKind.TOOLS_UNAVAILABLE
            )
            return Failure(kind, self._run.role.rules.outlet.text(str(error)))
        # Its text may hold anything, so only the host gets it: in the log, and as the cause.
        _logger.error("%s failed", self._culprit, exc_info=error)
        self._run.cause = error
        return Failure(FailureKind.INTERNAL, f"{self._culprit} raised {type(error).__name__}.")


def _discard(text: str) -> None:
    pass
