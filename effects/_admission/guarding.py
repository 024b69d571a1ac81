"""Runs the hooks around a tool call. One that fails lets nothing through."""

from attrs import evolve

from greenroom.effects._admission.passage import Passage
from greenroom.effects._admission.results import CallError, CallResult, Stage
from greenroom.effects._failures import contain
from greenroom.effects._tools.errors import disclose
from greenroom.effects._tools.reading import canonical_json
from greenroom.kernel import ResultKind, ToolCall


async def before_tool(passage: Passage) -> bool:
    """Stop unless every hook lets the call go on. Says whether there was any."""
    site = passage.site
    functions = [hooks.before_tool for hooks in site.hooks if hooks.before_tool]
    for function in functions:
        try:
            verdict = await site.host.call_either(function, await site.context(), _call(passage))
            # Someone who returns False means to refuse.
            if verdict is not None:
                raise TypeError("before_tool must return None. To refuse, raise Blocked(reason).")
        except BaseException as error:
            passage.deny("blocked", disclose(contain(error), "A before_tool hook"))
    return bool(functions)


async def after_tool(passage: Passage, result: CallResult) -> CallResult:
    """The result of a call that ran, as the hooks leave it."""
    site = passage.site
    for function in [hooks.after_tool for hooks in site.hooks if hooks.after_tool]:
        try:
            text = await site.host.call_either(
                function, await site.context(), _call(passage), result
            )
            if not isinstance(text, str | None):
                raise TypeError(f"after_tool must return text or None, not {type(text).__name__}.")
        except BaseException as error:
            return _withheld(passage, result, disclose(contain(error), "An after_tool hook"))
        if text is not None:
            result = evolve(result, text=site.rules.outlet.for_results.text(text))
    return result


def _withheld(passage: Passage, result: CallResult, reason: str) -> CallResult:
    text = f"{passage.tool.name} did run, but its result is withheld: {reason}"
    return evolve(
        result,
        text=passage.site.rules.outlet.text(text),
        output=None,
        images=(),
        attachments=None,
        error=result.error or CallError("output_blocked", Stage.OUTPUT),
        kind=ResultKind.FAILED if result.ok else result.kind,
    )


def _call(passage: Passage) -> ToolCall:
    spec, arguments_json = passage.tool.spec, canonical_json(passage.call.arguments_json)
    return ToolCall(name=spec.name, arguments_json=arguments_json, secret=spec.secret)
