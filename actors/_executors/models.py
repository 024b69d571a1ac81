"""Model executors, one for each endpoint. They hold its connections and its limits."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from weakref import WeakKeyDictionary

import trio

from greenroom.actors._budgets.treasury import Treasury
from greenroom.actors._executors.executor import Executor
from greenroom.effects._models.connections import Connections
from greenroom.effects._models.model import Model
from greenroom.supervision import FairLimiter, Pool

_NO_LIMIT = nullcontext()


class ModelExecutor(Executor):
    """Holds the connections and the limits of one endpoint, or of all models in this process."""

    def __init__(self) -> None:
        super().__init__()
        self.connections = Connections()
        # By model, not by endpoint: one key's rate limit must not pause the others.
        self._paused_until: WeakKeyDictionary[Model, float] = WeakKeyDictionary()
        self._shared_limiter: FairLimiter | None = None
        self._own_limiters: WeakKeyDictionary[Model, FairLimiter] = WeakKeyDictionary()

    def permit(self, model: Model, root: object) -> AbstractAsyncContextManager[object]:
        """Room for one request, shared fairly between root sessions."""
        limit = model.max_concurrency
        if limit is None:
            return self._shared_limiter.permit(root) if self._shared_limiter else _NO_LIMIT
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

    def __init__(self, pool: Pool, treasury: Treasury, new: Callable[[], ModelExecutor]) -> None:
        self.pool = pool
        self.treasury = treasury
        self._new = new
        self._by_endpoint: dict[str | None, ModelExecutor] = {}

    def serving(self, model: Model) -> ModelExecutor:
        """The executor of the model's endpoint."""
        executor = self._by_endpoint.get(model.endpoint)
        if executor is None:
            executor = self._by_endpoint[model.endpoint] = self._new()
            self._start(executor, model.endpoint or "in this process")
        return executor

    def _start(self, executor: ModelExecutor, name: str) -> None:
        # It holds nothing that a crash could spoil, and queued jobs have no other way forward.
        self.pool.start_soon(name, executor.serve, on_give_up=lambda _: self._start(executor, name))

    async def aclose(self) -> None:
        """Close every connection."""
        for executor in self._by_endpoint.values():
            await executor.connections.aclose()
