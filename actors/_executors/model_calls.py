"""The model call of a turn, with the agent's own code around it."""

from attrs import evolve

from greenroom.actors._executors import prompting
from greenroom.actors._executors.asking import Asking, OverBudget
from greenroom.actors._executors.failures import failure_of
from greenroom.actors._executors.models import ModelExecutors
from greenroom.actors._runs.jobs import Job
from greenroom.actors._runs.live import LiveRun
from greenroom.effects._failures import contain
from greenroom.effects._harness.backends import Backends
from greenroom.effects._models.model import ModelRequest
from greenroom.effects._tools.errors import Blocked, ToolError
from greenroom.kernel import (
    Answer,
    BudgetRefused,
    CallProvider,
    Failure,
    FailureKind,
    Interrupted,
    ProviderError,
    ProviderResult,
    StopReason,
)
from greenroom.kernel._loop.state import Config


class ModelJob(Job):
    """`config` is what the kernel made its prompt from."""

    name = "model call"

    def __init__(
        self,
        effect: CallProvider,
        config: Config,
        run: LiveRun,
        executors: ModelExecutors,
        backends: Backends,
    ) -> None:
        self.effect_id = effect.id
        self._effect = effect
        self._config = config
        self._run = run
        self._backends = backends
        # Text that a hook may yet refuse must not be shown first.
        is_shown = not (run.role.model_hooks and any(h.after_model for h in run.role.model_hooks))
        self._asking = Asking(run, executors, backends.host, is_shown=is_shown)

    def interruption(self) -> Interrupted:
        """With the text that was shown, and the use of a reply that a hook was still judging."""
        asking = self._asking
        usage = asking.used if asking.used.tokens else None
        text = "".join(asking.draft)
        return Interrupted(effect_id=self.effect_id, started=asking.started, text=text, usage=usage)

    async def perform(self) -> Answer:
        """Answer with the reply, or with why there is none."""
        try:
            return await self._prompt_and_judge()
        except OverBudget as refusal:
            return BudgetRefused(effect_id=self.effect_id, budget=refusal.budget)
        except BaseException as raised:
            failure = self._failure(contain(raised))
        self._asking.draft = self._run.feed.begin_draft()
        return ProviderError(effect_id=self.effect_id, failure=failure, usage=self._asking.used)

    async def _prompt_and_judge(self) -> Answer:
        effect, run, asking, host = self._effect, self._run, self._asking, self._backends.host
        may_be_stale = run.prompt_is_fresh or run.role.prompt_can_change
        if may_be_stale and (
            changed := await prompting.changed_prompt(effect, self._config, run, self._backends)
        ):
            return changed
        role = run.role
        request = sent = self._request()
        if role.model_hooks:
            sent = await prompting.before_model(request, run, host)
        model, reply = await asking.ask(role.models, sent)
        cost, objection = None, None
        if model.prices or asking.is_metered or role.model_hooks:
            cost = asking.count(model, reply, request).cost
        if role.model_hooks:
            reply, objection = await prompting.after_model(reply, asking.used, run, host)
        if objection is not None and reply.stop is StopReason.LENGTH:
            reply = evolve(reply, stop=StopReason.END)  # What a hook refuses is not continued.
        if objection is None and role.output and not reply.calls:
            objection = role.output.objection_to(effect.carried_text + reply.text)
        return ProviderResult(effect_id=effect.id, reply=reply, cost=cost, objection=objection)

    def _request(self) -> ModelRequest:
        effect, role, request = self._effect, self._run.role, self._run.request
        return ModelRequest(
            instructions=effect.instructions,
            messages=effect.messages,
            tools=effect.tools,
            agent=role.name,
            session_id=request.session.id,
            run_id=request.id,
            closing=effect.closing,
            output_schema_json=role.output.schema_json if role.output else None,
            effect_id=effect.id,
            others_replies=self._others_replies() if effect.replies_by else 0,
        )

    def _others_replies(self) -> int:
        first, mine = self._run.request.path[-1], self._run.role.name
        return sum(count for who, count in self._effect.replies_by if (who or first) != mine)

    def _failure(self, error: BaseException) -> Failure:
        if isinstance(error, ToolError):
            kind = (
                FailureKind.BLOCKED if isinstance(error, Blocked) else FailureKind.TOOLS_UNAVAILABLE
            )
            return Failure(kind, self._run.role.rules.outlet.text(str(error)))
        culprit = self._asking.culprit or "A hook or the instructions function"
        return failure_of(error, culprit, self._run)
