"""A model executor whose limits are the whole cluster's."""

import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

from greenroom._cluster.limits.quotas import Quotas
from greenroom.actors._executors.models import ModelExecutor
from greenroom.effects._models.model import Model
from greenroom.effects._models.remote import RemoteModel


class SharedExecutor(ModelExecutor):
    """A call first queues fairly among this worker's, and then for a permit of the cluster."""

    def __init__(self, quotas: Quotas) -> None:
        super().__init__()
        self._quotas = quotas

    @asynccontextmanager
    async def permit(self, model: Model, root: object) -> AsyncIterator[None]:
        """Room for one request."""
        async with super().permit(model, root):
            limit = self._shared_limiter.total if self._shared_limiter else model.max_concurrency
            key = _digest(model.endpoint or model.name)
            async with nullcontext() if limit is None else self._quotas.permit(key, limit):
                yield

    def pause(self, model: Model, seconds: float) -> None:
        """Hold back every worker's calls of `model` for at least this long."""
        super().pause(model, seconds)
        self._quotas.pause(_account_of(model), seconds)

    def pause_left(self, model: Model) -> float:
        """The seconds until `model` may be called again."""
        return max(super().pause_left(model), self._quotas.pause_left(_account_of(model)))


def _account_of(model: Model) -> str:
    """One key's rate limit must not pause the others."""
    key = model._server.key if isinstance(model, RemoteModel) else ""
    return _digest(f"{model.endpoint}\n{model.name}\n{key}")


def _digest(text: str) -> str:
    """No credential passes through Ray."""
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()
