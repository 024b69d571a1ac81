"""The agent's own code around a model call: its instructions and its hooks."""

from attrs import evolve

from greenroom.actors._runs.live import LiveRun
from greenroom.effects._harness.backends import Backends
from greenroom.effects._hooks import Retry
from greenroom.effects._host import Host
from greenroom.effects._models.model import ModelRequest
from greenroom.kernel import CallProvider, History, Opaque, PromptChanged, Reply, ToolCall, Usage
from greenroom.kernel._loop.state import Config
from greenroom.kernel._values.messages import clean_text
from greenroom.kernel._values.pairing import check_pairing

_NOT_ACCEPTED = "The reply was not accepted. Try again."


async def changed_prompt(
    effect: CallProvider, config: Config, run: LiveRun, backends: Backends
) -> PromptChanged | None:
    """The answer to give in place of a reply, if the kernel's instructions or tools are stale.

    So the journal has all that a model was offered, and the kernel knows which tools exist.
    """
    # Not looking twice in a row keeps a server whose list never rests from stalling the run.
    if run.prompt_is_fresh:
        run.prompt_is_fresh = False
        return None
    if run.role.write_instructions is not None:
        await _write_instructions(run, backends.host)
    await run.refresh_tools(backends)
    role = run.role
    if config.instructions == role.instructions and (effect.closing or config.tools == role.specs):
        return None
    run.prompt_is_fresh = True
    return PromptChanged(effect_id=effect.id, instructions=role.instructions, tools=role.specs)


async def _write_instructions(run: LiveRun, host: Host) -> None:
    """Once for a run, so that the provider's cache stays warm from turn to turn."""
    role = run.role
    assert role.write_instructions is not None
    text = await host.call_either(role.write_instructions, await run.context(host))
    if not isinstance(text, str):
        raise TypeError(f"The instructions function must return a str, not {type(text).__name__}.")
    text = clean_text(role.output.added_to(text) if role.output else text)
    run.role = evolve(run.role, instructions=text, write_instructions=None)


async def before_model(request: ModelRequest, run: LiveRun, host: Host) -> ModelRequest:
    """The request as the hooks leave it."""
    for function in [hooks.before_model for hooks in run.role.model_hooks if hooks.before_model]:
        changed = await host.call_either(function, await run.context(host), request)
        if not isinstance(changed, ModelRequest | None):
            raise TypeError("before_model must return None or `attrs.evolve(request, ...)`.")
        if changed is not None and changed.messages is not request.messages:
            changed = evolve(changed, messages=History(changed.messages))
            check_pairing(changed.messages)
        request = changed or request
    return request


async def after_model(
    reply: Reply, used: Usage, run: LiveRun, host: Host
) -> tuple[Reply, str | None]:
    """The reply as the hooks leave it, and any objection that they have."""
    objection = None
    for function in [hooks.after_model for hooks in run.role.model_hooks if hooks.after_model]:
        try:
            changed = await host.call_either(function, await run.context(host), reply)
        except Retry as retry:
            # A reply that is sent back is still shown and stored, so later hooks must see it.
            objection = objection or run.role.rules.outlet.text(str(retry) or _NOT_ACCEPTED)
            continue
        if not isinstance(changed, str | Reply | None):
            raise TypeError("after_model must return None, text or `attrs.evolve(reply, ...)`.")
        if changed is not None:
            reply = _changed_to(reply, changed, used)
    return reply, objection


def _changed_to(reply: Reply, changed: str | Reply, used: Usage) -> Reply:
    """What the model wrote has been paid for, whatever is made of it."""
    paid_for = evolve(reply, input_tokens=used.input_tokens, output_tokens=used.output_tokens)
    if isinstance(changed, str):
        return evolve(paid_for, text=changed)
    calls, opaque = tuple(changed.calls), tuple(changed.opaque)
    if not all(isinstance(call, ToolCall) for call in calls):
        raise TypeError("A reply's calls must be ToolCalls, as in `attrs.evolve(call, ...)`.")
    if not all(isinstance(part, Opaque) for part in opaque):
        raise TypeError("A reply's opaque parts can only be kept or left out.")
    return evolve(paid_for, text=changed.text, calls=calls, opaque=opaque)
