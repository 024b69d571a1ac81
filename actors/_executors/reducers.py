"""The functions of a workflow: its reducers, and those that end its loops."""

from greenroom.actors._agents.plans import Plan
from greenroom.actors._executors.failures import failure_of
from greenroom.actors._runs.jobs import Job
from greenroom.actors._runs.live import LiveRun
from greenroom.effects._failures import contain
from greenroom.effects._host import Host
from greenroom.effects._outputs.outlet import Outlet
from greenroom.effects._tools.faults import Mismatch
from greenroom.effects._tools.writing import write_json
from greenroom.kernel import Failure, FailureKind, ReducerResult, RunReducer

_MAX_CHARACTERS = 16 * 1024 * 1024


class ReducerJob(Job):
    """One call, which needs no admission, since no model chose it or its arguments."""

    def __init__(self, effect: RunReducer, plan: Plan, run: LiveRun, host: Host) -> None:
        self.name = f"reducer {effect.label}"
        self.effect_id = effect.id
        self._effect = effect
        self._plan = plan
        self._run = run
        self._host = host

    async def perform(self) -> ReducerResult:
        """Answer with what the function returned, as text or JSON."""
        function = self._effect.function
        try:
            call = self._plan.call_of(function, self._effect.arguments)
        except Mismatch as error:
            return self._misfit(f"An output does not fit its type as it is now. {error}")
        try:
            value = await self._host.call_either(call)
            value = bool(value) if function in self._plan.conditions else value
        except BaseException as error:
            culprit = f"The function of {self._effect.label!r}"
            failure = failure_of(contain(error), culprit, self._run)
            return ReducerResult(effect_id=self.effect_id, failure=failure)
        try:
            return self._written(value)
        except Mismatch as error:
            return self._misfit(f"Its function must return JSON of its declared type. {error}")

    def _written(self, value: object) -> ReducerResult:
        declared = self._plan.types.get(self._effect.function)
        if isinstance(value, str) and declared is None:
            text, structured = value, False
        else:
            text, structured = write_json(value, Outlet(text_bytes=_MAX_CHARACTERS)), True
        if len(text) >= _MAX_CHARACTERS:
            return self._misfit(f"Its function returned {_MAX_CHARACTERS:,} characters or more.")
        if declared is not None:
            declared.read(text)
        return ReducerResult(effect_id=self.effect_id, text=text, structured=structured)

    def _misfit(self, message: str) -> ReducerResult:
        failure = Failure(FailureKind.INVALID_OUTPUT, message)
        return ReducerResult(effect_id=self.effect_id, failure=failure)
