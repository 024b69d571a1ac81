"""Decides where a request goes, how risky it is, how far it may reach and whether it may run."""

from collections.abc import Sequence
from typing import Any

from attrs import frozen

from greenroom.effects._failures import contain
from greenroom.effects._harness.executor import EffectExecutor
from greenroom.effects._harness.rulings import Assessment, Review, Ruling, strictest
from greenroom.effects._harness.settings import Rules
from greenroom.effects._host import Host
from greenroom.effects._requests.confinement import Confinement
from greenroom.effects._requests.request import Batch, EffectRequest
from greenroom.effects._tools.context import Context
from greenroom.effects._tools.errors import disclose
from greenroom.kernel import Risk


@frozen(kw_only=True)
class Judgement:
    """What the harness made of a request. A batch has `parts`, and no executor of its own."""

    request: EffectRequest
    executor: EffectExecutor | None
    confinement: Confinement
    risk: Risk
    ruling: Ruling
    parts: tuple["Judgement", ...] = ()


@frozen(kw_only=True)
class Judge:
    """Judges the requests of one call of `tool`. The first executor that handles one gets it."""

    rules: Rules
    executors: Sequence[EffectExecutor]
    host: Host
    tool: str
    context: Context[Any]

    async def judge(self, request: EffectRequest) -> Judgement:
        """Every fault in a policy is a denial."""
        if not isinstance(request, Batch):
            return await self._judge_one(request, self.rules.ceiling, Risk.LOW)
        ceiling = self.rules.ceiling.narrowed(Confinement.of(request.sandbox, request.network))
        parts = [await self._judge_one(part, ceiling, request.risk) for part in request.requests]
        # A denied part is answered by itself, and must not keep a person from being asked.
        runnable = [part for part in parts if part.ruling.verdict != "deny"] or parts
        return Judgement(
            request=request,
            executor=None,
            confinement=ceiling,
            risk=max(part.risk for part in runnable),
            ruling=strictest(part.ruling for part in runnable),
            parts=tuple(parts),
        )

    async def _judge_one(
        self, request: EffectRequest, ceiling: Confinement, least_risk: Risk
    ) -> Judgement:
        executor = next((each for each in self.executors if each.handles(request)), None)
        confinement = ceiling.narrowed(Confinement.of(request.sandbox, request.network))
        risk = max(least_risk, request.risk, request.least_risk)
        try:
            assessment = Assessment()
            if executor is not None:
                confinement = confinement.narrowed(executor.confinement)
                assessment = executor.assess(request, confinement)
            risk = max(risk, assessment.risk)
            rulings = [
                assessment.ruling,
                self._by_risk(risk),
                *await self._by_policies(request, risk),
            ]
            ruling = strictest(rulings)
            if executor is None and ruling.verdict == "ask":
                ruling = Ruling.allow()  # It can only fail, so nobody is troubled with it.
        except BaseException as error:
            ruling = Ruling.deny(disclose(contain(error), "A policy"))
        return Judgement(
            request=request, executor=executor, confinement=confinement, risk=risk, ruling=ruling
        )

    def _by_risk(self, risk: Risk) -> Ruling:
        if self.rules.deny_from is not None and risk >= self.rules.deny_from:
            return Ruling.deny(f"its risk is {risk}")
        if self.rules.ask_from is not None and risk >= self.rules.ask_from:
            return Ruling.ask(f"its risk is {risk}")
        return Ruling.allow()

    async def _by_policies(self, request: EffectRequest, risk: Risk) -> list[Ruling]:
        review = Review(request=request, risk=risk, tool=self.tool, context=self.context)
        rulings = [await self.host.call_either(policy, review) for policy in self.rules.policies]
        # Truthiness would let a policy that returns False allow.
        if not all(isinstance(ruling, Ruling | None) for ruling in rulings):
            raise TypeError(f"A policy must return a Ruling or None; these returned {rulings!r}.")
        return [ruling for ruling in rulings if ruling is not None]
