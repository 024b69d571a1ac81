"""The stages that only look: input, capability, policy and approval."""

import msgspec
import trio

from greenroom.effects._admission import constraining, guarding, requesting
from greenroom.effects._admission.passage import Passage, Stop
from greenroom.effects._tools.faults import InvalidArguments
from greenroom.effects._tools.reading import read_object
from greenroom.kernel import Question, ResultKind

# A call that declares how many `ms` it takes needs this many more before its deadline.
_MARGIN_MS = 5


async def input(passage: Passage) -> None:
    """Validate the arguments, or the stored request, which an approver may have edited."""
    call = passage.call
    if call.effect is not None:
        requesting.restore(passage, call.effect)
    if call.effect is None or call.constraints:
        try:
            passage.arguments = passage.tool.parse(call.arguments_json)
        except InvalidArguments as error:
            text = f"The arguments are invalid, so {passage.tool.name} did not run.\n{error}"
            issues = tuple(str(error).splitlines())
            raise Stop(passage.failure("input_invalid", text, issues=issues)) from None
    passage.note("passed")


async def capability(passage: Passage) -> None:
    """Only an exact grant will do."""
    await trio.lowlevel.checkpoint_if_cancelled()
    needed = passage.tool.terms.capability
    if needed not in passage.call.capabilities:
        passage.deny("capability_denied", f"it needs the capability {needed}.")
    passage.note("passed")


async def policy(passage: Passage) -> None:
    """Ask the adapter about the execution policy, and the constraints and hooks about the call."""
    site, needed = passage.site, passage.tool.terms.policy
    if needed is not None:
        if needed.filesystem != "none" and not site.rules.ceiling.may_write:
            reason = "its execution policy lets it write files, and the sandbox is read-only."
            passage.deny("execution_policy_unsatisfied", reason)
        adapter = site.rules.adapter
        if adapter is None:
            reason = "it has an execution policy, and the host gave no Harness(adapter=...)."
            passage.deny("execution_policy_unsatisfied", reason)
        if await site.host.call_either(adapter.can_meet, needed) is not True:
            reason = f"the adapter {adapter.name} cannot meet its execution policy."
            passage.deny("execution_policy_unsatisfied", reason)
    constraints = passage.call.constraints
    if constraints and (breach := constraining.breach_by(passage)):
        passage.deny("governance_denied", breach)
    is_guarded = bool(site.hooks) and await guarding.before_tool(passage)
    if needed is not None or constraints or is_guarded:
        passage.note("passed")


async def approval(passage: Passage) -> None:
    """Ask a person, unless one has decided already or a standing grant covers the call."""
    call, terms = passage.call, passage.tool.terms
    # With a stored request, the call itself has been through this stage.
    may_be_gated = call.effect is None and (terms.approval != "none" or call.ask is not None)
    if not may_be_gated or not await _is_gated(passage):
        passage.note("skipped")
        return
    level = terms.approval_level
    if call.approved is None and (call.standing is None or call.standing.level < level):
        check_time_left(passage)
        arguments = read_object(call.arguments_json)
        shown = passage.site.rules.outlet.redact_json(arguments)
        redacted_json = None if shown == arguments else msgspec.json.encode(shown).decode()
        passage.ask(Question(reason=call.ask or "", level=level, redacted_json=redacted_json))
    if call.approved is False:
        passage.deny("approval_denied", "it was denied.")
    passage.check_approver()
    passage.note("passed")


async def _is_gated(passage: Passage) -> bool:
    predicate = passage.tool.terms.approval
    if passage.call.ask is not None or not callable(predicate):
        return True
    verdict = await passage.apply_to_arguments(predicate)
    # A predicate that forgot to return must not wave every call through.
    if verdict is None:
        raise TypeError(f"The approval function of {passage.tool.name} returned None.")
    return bool(verdict)


def check_time_left(passage: Passage) -> None:
    """Stop a call that cannot end before its deadline."""
    deadline = passage.call.deadline
    if deadline is None:
        return
    cost = passage.tool.terms.cost
    needed_ms = cost["ms"] + _MARGIN_MS if "ms" in cost else 0
    if (deadline - passage.site.host.now()) * 1000 <= needed_ms:
        text = f"{passage.tool.name} was not started: too little time is left."
        raise Stop(passage.failure("deadline_exceeded", text, kind=ResultKind.NOT_STARTED))
