"""Model executors, one for each endpoint. They queue, time and retry model calls."""

import logging
from contextlib import AbstractAsyncContextManager, nullcontext
from weakref import WeakKeyDictionary

import trio

from greenroom.actors._executors.executor import Executor
from greenroom.actors._runs.jobs import Job
from greenroom.actors._runs.live import LiveRun
from greenroom.effects._failures import contain
from greenroom.effects._host import Host
from greenroom.effects._models.connections import Connections
from greenroom.effects._models.errors import ModelError
from greenroom.effects._models.model import Model, ModelRequest
from greenroom.kernel import (
    Answer,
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
from greenroom.kernel._values.budgets import usage_of
from greenroom.supervision import FairLimiter, Pool

_logger = logging.getLogger("greenroom.models")

_FIRST_BACKOFF_SECONDS = 0.5
_LONGEST_BACKOFF_SECONDS = 30.0
_LONGEST_RETRY_AFTER_SECONDS = 300.0


class ModelExecutor(Executor):
    """Holds the connections and the limits of one endpoint, or of all models in this process."""

    def __init__(self, host: Host) -> None:
        super().__init__()
        self.host = host
        self.connections = Connections()
        # By model, not by endpoint: one key's rate limit must not pause the others.
        self._paused_until: WeakKeyDictionary[Model, float] = WeakKeyDictionary()
        self._shared_limiter: FairLimiter | None = None
        self._own_limiters: WeakKeyDictionary[Model, FairLimiter] = WeakKeyDictionary()

    def permit(self, model: Model, root: object) -> AbstractAsyncContextManager[object]:
        """Room for one request, shared fairly between root sessions."""
        limit = model.max_concurrency
        if limit is None:
            return self._shared_limiter.permit(root) if self._shared_limiter else nullcontext()
        if model.endpoint is None:
            if model not in self._own_limiters:
                self._own_limiters[model] = FairLimiter(limit)
            return self._own_limiters[model].permit(root)
        limiter = self._shared_limiter = self._shared_limiter or FairLimiter(limit)
        if limit < limiter.total:
            limiter.total = limit
        return limiter.permit(root)

    def pause(self, model: Model, seconds: float) -> None:
        """Hold back every call of `model` for at least this long."""
        if seconds > self.pause_left(model):
            self._paused_until[model] = trio.current_time() + seconds

    def pause_left(self, model: Model) -> float:
        """The seconds until `model` may be called again."""
        resume_at = self._paused_until.get(model)
        return 0.0 if resume_at is None else max(0.0, resume_at - trio.current_time())


class ModelExecutors:
    """Starts each endpoint's executor when it is first needed."""

    def __init__(self, host: Host, pool: Pool) -> None:
        self.pool = pool
        self._host = host
        self._by_endpoint: dict[str | None, ModelExecutor] = {}

    def serving(self, model: Model) -> ModelExecutor:
        """The executor of the model's endpoint."""
        executor = self._by_endpoint.get(model.endpoint)
        if executor is None:
            executor = self._by_endpoint[model.endpoint] = ModelExecutor(self._host)
            self._start(executor, model.endpoint or "in this process")
        return executor

    def _start(self, executor: ModelExecutor, name: str) -> None:
        # It holds nothing that a crash could spoil, and queued jobs have no other way forward.
        self.pool.start_soon(name, executor.serve, on_give_up=lambda _: self._start(executor, name))

    async def aclose(self) -> None:
        """Close every connection."""
        for executor in self._by_endpoint.values():
            await executor.connections.aclose()


class ModelJob(Job):
    """One model call, with its retries. A permit covers one attempt, never a back-off."""

    name = "model call"

    def __init__(
        self, effect: CallProvider, run: LiveRun, model: Model, executor: ModelExecutor
    ) -> None:
        self.effect_id = effect.id
        self._effect = effect
        self._run = run
        self._model = model
        self._executor = executor
        self._draft: list[str] = []

    def interruption(self) -> Interrupted:
        """With the text that was shown."""
        text = "".join(self._draft)
        return Interrupted(effect_id=self.effect_id, started=self.started, text=text)

    async def perform(self) -> Answer:
        """Try until there is a reply, a lasting failure, or no retry left."""
        attempt = 0
        while True:
            try:
                return await self._attempt_in_turn(attempt)
            except BaseException as raised:
                error = contain(raised)
            self._draft = self._run.feed.begin_draft()
            pause = self._pause_before_retry(error, attempt)
            if pause is None:
                return ProviderError(effect_id=self.effect_id, failure=self._failure(error))
            await trio.sleep(pause)
            attempt += 1

    async def _attempt_in_turn(self, attempt: int) -> Answer:
        """Waits out a Retry-After without the permit, which other models of the endpoint need."""
        while True:
            async with self._executor.permit(self._model, self._run.request.root):
                pause = self._executor.pause_left(self._model)
                if not pause:
                    return await self._attempt(attempt)
            await trio.sleep(self._with_jitter(pause))

    async def _attempt(self, attempt: int) -> Answer:
        effect, run = self._effect, self._run
        if not self.started and (spent := run.meter.reserve_model_call(closing=effect.closing)):
            return BudgetRefused(effect_id=effect.id, budget=spent)
        self.started = True
        reply = await self._ask(attempt)
        if run.meter.counts:
            used = usage_of(reply, effect.instructions, effect.messages, effect.tools)
            run.meter.charge(
                Usage(input_tokens=used.input_tokens, output_tokens=used.output_tokens)
            )
        return ProviderResult(effect_id=effect.id, reply=reply)

    async def _ask(self, attempt: int) -> Reply:
        model, executor = self._model, self._executor
        request = ModelRequest(
            instructions=self._effect.instructions,
            messages=self._effect.messages,
            tools=self._effect.tools,
            agent=self._run.role.name,
            session_id=self._run.request.session.id,
            run_id=self._run.request.id,
            attempt=attempt,
        )
        self._draft = self._run.feed.begin_draft()
        if model.timeout is None:
            return await executor.host.ask_model(model, request, self._show, executor.connections)
        with trio.move_on_after(model.timeout):
            return await executor.host.ask_model(model, request, self._show, executor.connections)
        message = f"{model.name} did not answer within its timeout of {model.timeout:g} seconds."
        raise ModelError(message, kind=FailureKind.TIMEOUT)

    def _show(self, text: str) -> None:
        if text:
            self._draft.append(text)
            self._run.feed.wake()

    def _pause_before_retry(self, error: BaseException, attempt: int) -> float | None:
        if not isinstance(error, ModelError) or not error.transient:
            return None
        if error.retry_after is None:
            doubled = _FIRST_BACKOFF_SECONDS * 2 ** min(attempt, 16)
            pause = min(doubled, _LONGEST_BACKOFF_SECONDS)
        elif error.retry_after <= _LONGEST_RETRY_AFTER_SECONDS:
            pause = max(0.0, error.retry_after)
            self._executor.pause(self._model, pause)
        else:
            return None
        return self._with_jitter(pause) if attempt < self._model.retries else None

    def _with_jitter(self, seconds: float) -> float:
        return seconds * self._executor.host.random.uniform(1.0, 1.25)

    def _failure(self, error: BaseException) -> Failure:
        if isinstance(error, ModelError):
            return Failure(error.kind, str(error))
        # Its text may hold anything, so only the host gets it: in the log, and as the cause.
        _logger.error("Model %s failed", self._model.name, exc_info=error)
        self._run.cause = error
        return Failure(FailureKind.INTERNAL, f"{self._model.name} raised {type(error).__name__}.")
