"""Jobs that may ask a model something outside the conversation, at the run's expense."""

from typing import Literal

from greenroom.actors._executors.asking import Asking, OverBudget
from greenroom.actors._executors.failures import failure_of
from greenroom.actors._executors.models import ModelExecutors
from greenroom.actors._runs.jobs import Job
from greenroom.actors._runs.live import LiveRun
from greenroom.effects._harness.backends import Backends
from greenroom.effects._models.model import Model, ModelRequest
from greenroom.kernel import Failure, FailureKind, History, Interrupted, Message, Reply


class Aside(Job):
    """No hook sees the question, and no watcher the reply."""

    def __init__(
        self, effect_id: str, run: LiveRun, executors: ModelExecutors, backends: Backends
    ) -> None:
        self.effect_id = effect_id
        self._run = run
        self._backends = backends
        self._asking = Asking(run, executors, backends.host)

    def interruption(self) -> Interrupted:
        """With what its model call had used, if it made one."""
        asking = self._asking
        return Interrupted(effect_id=self.effect_id, started=asking.started, usage=asking.used)

    async def _ask(
        self, model: Model, purpose: Literal["summary", "verdict"], instructions: str, text: str
    ) -> Reply:
        run = self._run
        request = ModelRequest(
            instructions=instructions,
            messages=History([Message("user", text)]),
            tools=(),
            agent=run.role.name,
            session_id=run.request.session.id,
            run_id=run.request.id,
            effect_id=self.effect_id,
            purpose=purpose,
        )
        _, reply = await self._asking.ask([model], request)
        self._asking.count(model, reply, request)
        return reply

    def _failure(self, error: BaseException, culprit: str) -> Failure:
        if isinstance(error, OverBudget):
            return Failure(FailureKind.BLOCKED, f"The budget ({error.budget}) has no room for it.")
        return failure_of(error, self._asking.culprit or culprit, self._run)
