"""One question to a model: queued, timed and retried, and passed to the next if all that fails."""

import logging
from collections.abc import Awaitable, Sequence

import trio
from attrs import evolve

from greenroom.actors._executors.models import ModelExecutor, ModelExecutors
from greenroom.actors._runs.live import LiveRun
from greenroom.actors._runs.tracing import Show
from greenroom.effects._failures import contain
from greenroom.effects._host import Host
from greenroom.effects._models.connections import Connections
from greenroom.effects._models.errors import ModelError
from greenroom.effects._models.model import Model, ModelRequest
from greenroom.effects._models.retries import pause_after, timeout_of
from greenroom.kernel import Budget, Reply, Usage
from greenroom.kernel._values.budgets import NOTHING_USED, ONE_MODEL_CALL
from greenroom.kernel._values.tools import usage_of

_logger = logging.getLogger("greenroom.models")


class OverBudget(Exception):
    """The tree's meter has no room for the call."""

    def __init__(self, budget: Budget) -> None:
        super().__init__()
        self.budget = budget


class Asking:
    """A permit covers one attempt, never a back-off or the agent's own code.

    If it `is_shown`, the text of each attempt goes to the run's watchers, and is kept in `draft`.
    `culprit` is the model that raised something other than a `ModelError`.
    """

    def __init__(
        self, run: LiveRun, executors: ModelExecutors, host: Host, *, is_shown: bool = False
    ) -> None:
        self.started = False
        self.draft: list[str] = []
        self.culprit: str | None = None
        self._counted: Usage | None = None
        self._run = run
        self._executors = executors
        self._host = host
        self._is_shown = is_shown
        self._tab = executors.treasury.tab_of(run)

    @property
    def is_metered(self) -> bool:
        """Whether a limit or a shared budget depends on `count`."""
        return self._run.meter.counts or self._tab is not None

    @property
    def used(self) -> Usage:
        """What is on the meter for it."""
        return self._counted or (ONE_MODEL_CALL if self.started else NOTHING_USED)

    def count(self, model: Model, reply: Reply, request: ModelRequest) -> Usage:
        """Put the reply to `request` on the meter."""
        used = usage_of(reply, request.instructions, request.messages, request.tools)
        if model.prices is not None:
            cost = model.prices.cost(
                input_tokens=used.input_tokens,
                output_tokens=used.output_tokens,
                cached_tokens=reply.cached_tokens,
                cache_write_tokens=reply.cache_write_tokens,
            )
            used = evolve(used, cost=cost)
        self._counted = used
        self._run.meter.charge(evolve(used, model_calls=0))
        if self._tab is not None:
            self._tab.charge(used)
        return used

    async def ask(self, models: Sequence[Model], request: ModelRequest) -> tuple[Model, Reply]:
        """The reply of the first model that gives one. Raises `OverBudget`, or the last failure."""
        for model in models[:-1]:
            # To wait out a Retry-After is to retry, and this model is not to be retried.
            if not model.retries and self._executors.serving(model).pause_left(model):
                continue
            try:
                return model, await self._ask_with_retries(model, request)
            except ModelError as error:
                _logger.warning("%s failed, so the next model is tried. %s", model.name, error)
        return models[-1], await self._ask_with_retries(models[-1], request)

    async def _ask_with_retries(self, model: Model, request: ModelRequest) -> Reply:
        executor = self._executors.serving(model)
        while True:
            try:
                return await self._ask_in_turn(model, request, executor)
            except (OverBudget, trio.Cancelled):
                raise
            except BaseException as raised:
                error = contain(raised)
            self._begin_draft()
            pause = self._pause_before_retry(model, error, request.attempt)
            if pause is None:
                if not isinstance(error, ModelError):
                    self.culprit = model.name
                raise error
            await trio.sleep(pause)
            request = evolve(request, attempt=request.attempt + 1)

    async def _ask_in_turn(
        self, model: Model, request: ModelRequest, executor: ModelExecutor
    ) -> Reply:
        """Waits for a Retry-After or for funds without the permit, which other calls need."""
        tab = self._tab
        while True:
            async with self._host.queueing(executor.permit(model, self._run.request.root), model):
                pause = executor.pause_left(model)
                # Only now, or all that queued for the permit would overshoot the budget.
                if not pause and (tab is None or await tab.has_funds_for(model)):
                    return await self._attempt(model, request, executor)
            if tab is not None and not pause:
                await tab.wait_for_funds(self._run)
            else:
                await trio.sleep(self._with_jitter(pause))

    def _attempt(
        self, model: Model, request: ModelRequest, executor: ModelExecutor
    ) -> Awaitable[Reply]:
        run = self._run
        if not self.started and (spent := run.meter.reserve_model_call(closing=request.closing)):
            raise OverBudget(spent)
        self.started = True
        self._begin_draft()
        ask = self._host.ask_model if model.timeout is None else self._ask_in_time
        if run.trace is not None:
            return run.trace.ask_model(ask, model, request, self._show, executor.connections)
        return ask(model, request, self._show, executor.connections)

    async def _ask_in_time(
        self, model: Model, request: ModelRequest, show: Show, connections: Connections
    ) -> Reply:
        assert model.timeout is not None
        with trio.move_on_after(model.timeout):
            return await self._host.ask_model(model, request, show, connections)
        raise timeout_of(model)

    def _begin_draft(self) -> None:
        if self._is_shown:
            self.draft = self._run.feed.begin_draft()

    def _show(self, text: str) -> None:
        if text and self._is_shown:
            self.draft.append(text)
            self._run.feed.wake()

    def _pause_before_retry(self, model: Model, error: BaseException, attempt: int) -> float | None:
        if not isinstance(error, ModelError) or (pause := pause_after(error, attempt)) is None:
            return None
        if error.retry_after is not None:
            self._executors.serving(model).pause(model, pause)
        return self._with_jitter(pause) if attempt < model.retries else None

    def _with_jitter(self, seconds: float) -> float:
        return seconds * self._host.random.uniform(1.0, 1.25)
