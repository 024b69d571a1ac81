"""Takes the effect request that a tool returned through the harness."""

import msgspec
from attrs import evolve

from greenroom.effects._admission.output import attachments_of, emitted
from greenroom.effects._admission.passage import Passage, Stop
from greenroom.effects._admission.results import Stage
from greenroom.effects._admission.site import Intent
from greenroom.effects._harness.judging import Judge, Judgement
from greenroom.effects._harness.observations import Status
from greenroom.effects._harness.performing import Performer
from greenroom.effects._requests import coding
from greenroom.effects._requests.request import EffectRequest
from greenroom.kernel import ProposedEffect, Question, ResultKind

MAX_PAYLOAD_BYTES = 16 * 1024 * 1024

_SETBACKS = {
    Status.DENIED: ("effect_denied", ResultKind.DENIED),
    Status.FAILED: ("effect_failed", ResultKind.FAILED),
    Status.TIMED_OUT: ("deadline_exceeded", ResultKind.IN_DOUBT),
    Status.IN_DOUBT: ("effect_in_doubt", ResultKind.IN_DOUBT),
}


def restore(passage: Passage, effect: ProposedEffect) -> None:
    """Read back a request that has waited for a person."""
    kinds = {kind.kind: kind for executor in passage.site.executors() for kind in executor.kinds}
    try:
        payload, terms = map(msgspec.json.decode, (effect.payload_json, effect.terms_json))
        passage.request = coding.decode(effect.kind, payload, terms, kinds)
    except (ValueError, TypeError) as error:
        text = f"The approved request is invalid, so it was not performed: {error}"
        raise Stop(passage.failure("input_invalid", text, issues=(str(error),))) from None


async def rehearse(passage: Passage, request: EffectRequest) -> str:
    """What more a dry run has to say of a request. One that would be denied is."""
    ruling = (await _judge(passage, request)).ruling
    return f" It would need approval: {ruling.reason}" if ruling.verdict == "ask" else ""


async def perform(passage: Passage, request: EffectRequest, seconds_left: float) -> None:
    """Leave the effect's output in `passage.value`, or stop."""
    site = passage.site
    judgement = await _judge(passage, request)
    if judgement.ruling.verdict == "ask":
        _require_approval(passage, judgement)
    performer = Performer(rules=site.rules, backends=site.backends, context=await site.context())
    effect = passage.call.effect
    input_json = effect.payload_json if effect else passage.call.arguments_json
    await site.record_intent(passage.tool, Intent(input_json=input_json, effect_kind=request.kind))
    passage.started = passage.acting = True
    observation = await performer.perform(judgement, seconds_left)
    passage.value, passage.acting = observation.output, observation.acted
    if observation.status is not Status.SUCCEEDED:
        code, kind = _SETBACKS[observation.status]
        output = emitted(observation.output, site.rules.outlet)
        failure = passage.failure(code, output.text, kind=kind)
        raise Stop(evolve(failure, images=output.images, attachments=attachments_of(output)))


async def _judge(passage: Passage, request: EffectRequest) -> Judgement:
    site = passage.site
    judge = Judge(
        rules=site.rules,
        executors=site.executors(),
        host=site.host,
        tool=passage.tool.name,
        context=await site.context(),
    )
    judgement = await judge.judge(request)
    if judgement.ruling.verdict == "deny":
        passage.stage = Stage.POLICY
        text = f"effect denied: {judgement.ruling.reason}"
        raise Stop(passage.failure("effect_denied", text, kind=ResultKind.DENIED))
    return judgement


def _require_approval(passage: Passage, judgement: Judgement) -> None:
    """A call asks once, so the approval of its arguments covers the request that they led to."""
    call, grant, level = passage.call, passage.call.standing, passage.tool.terms.approval_level
    if call.approved and call.level >= level:
        return
    if grant and grant.risk and grant.risk >= judgement.risk and grant.level >= level:
        return
    question = _question(passage, judgement)
    passage.stage = Stage.APPROVAL
    if call.approved is False:
        passage.deny("approval_denied", "its effect was denied.")
    passage.check_approver()
    passage.ask(question)


def _question(passage: Passage, judgement: Judgement) -> Question:
    request, outlet = judgement.request, passage.site.rules.outlet
    payload, terms = coding.encode(request)
    payload_json = msgspec.json.encode(payload)
    if len(payload_json) > MAX_PAYLOAD_BYTES:
        text = f"effect failed: a request for approval may have {MAX_PAYLOAD_BYTES:,} bytes at most"
        raise Stop(passage.failure("effect_failed", text))
    shown = outlet.redact_json(payload)
    effect = ProposedEffect(
        kind=request.kind,
        payload_json=payload_json.decode(),
        terms_json=msgspec.json.encode(terms).decode(),
        description=outlet.text(request.description or request.summary()),
        risk=judgement.risk,
        sandbox=judgement.confinement.sandbox,
        network=str(judgement.confinement.network),
    )
    return Question(
        reason=outlet.text(judgement.ruling.reason),
        level=passage.tool.terms.approval_level,
        redacted_json=None if shown == payload else msgspec.json.encode(shown).decode(),
        effect=effect,
    )
