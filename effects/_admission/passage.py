"""One call on its way through the stages."""

from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from greenroom.effects._admission.results import (
    CallError,
    CallResult,
    Finding,
    Stage,
    StageOutcome,
)
from greenroom.effects._admission.site import Call, Site
from greenroom.effects._idempotency.records import Claim
from greenroom.effects._requests.request import EffectRequest
from greenroom.effects._tools.callables import names_taken_by
from greenroom.effects._tools.contract import Tool
from greenroom.kernel import Question, ResultKind


class Stop(Exception):
    """Ends a passage before its last stage."""

    def __init__(self, result: CallResult) -> None:
        super().__init__()
        self.result = result


class Passage:
    """What the stages have found so far. Each reads what the earlier ones left here."""

    def __init__(self, tool: Tool, call: Call, site: Site) -> None:
        self.tool = tool
        self.call = call
        self.site = site
        self.stage = Stage.INPUT
        self.findings: list[Finding] = []
        self.arguments: dict[str, Any] = {}
        self.request: EffectRequest | None = None
        self.claim: Claim | None = None
        self.reserved = False
        self.started = False
        """Whether the tool's function has been entered."""
        self.acting = False
        """Whether the world may have changed."""
        self.value: Any = None

    def note(self, outcome: StageOutcome, code: str | None = None) -> None:
        """Add the evidence of the present stage."""
        self.findings.append((self.stage, outcome, code))

    def result(self, **fields: Any) -> CallResult:
        """A result with the evidence so far."""
        return CallResult(started=self.started, findings=tuple(self.findings), **fields)

    def failure(
        self,
        code: str,
        text: str,
        *,
        kind: ResultKind = ResultKind.FAILED,
        issues: tuple[str, ...] = (),
        question: Question | None = None,
    ) -> CallResult:
        """The result of a call that ends at the present stage."""
        has_run = self.started and self.stage in (Stage.EXECUTION, Stage.OUTPUT)
        self.note("failed" if has_run else "denied", code)
        outlet = self.site.rules.outlet
        return self.result(
            text=outlet.text(text),
            error=CallError(code, self.stage, tuple(map(outlet.text, issues))),
            kind=kind,
            nothing_happened=not self.acting,
            question=question,
        )

    def deny(self, code: str, reason: str) -> NoReturn:
        """Stop, because a rule or a person does not let the call go on."""
        text = f"{self.tool.name} did not run: {reason}"
        raise Stop(self.failure(code, text, kind=ResultKind.DENIED))

    def ask(self, question: Question) -> NoReturn:
        """Stop, to be tried again with a person's decision."""
        text = f"{self.tool.name} did not run: it needs approval. {question.reason}".rstrip()
        raise Stop(
            self.failure("approval_required", text, kind=ResultKind.DENIED, question=question)
        )

    def check_approver(self) -> None:
        """Stop if the call was approved by someone whose level is too low for its tool."""
        call, level = self.call, self.tool.terms.approval_level
        if call.approved and call.level < level:
            reason = f"it needs an approver of level {level}, and was approved at level"
            self.deny("approval_denied", f"{reason} {call.level}.")

    def interruption(self, code: str, how: str) -> CallResult:
        """The result of a call that was cut short, as in `how="was cancelled"`."""
        if not self.acting:
            text = f"{self.tool.name} {how} before it started."
            return self.failure(code, text, kind=ResultKind.NOT_STARTED)
        text = f"{self.tool.name} {how}. It had started, and may have taken effect."
        return self.failure(code, text, kind=ResultKind.IN_DOUBT)

    async def apply_to_arguments(self, function: Callable[..., Any]) -> Any:
        """Call a predicate or a key function with those of the arguments that it names."""
        # Parsed afresh, so that it cannot change what will run.
        arguments = {**self.tool.signature.defaults, **self.tool.parse(self.call.arguments_json)}
        bound = partial(function, **{n: arguments[n] for n in names_taken_by(function, arguments)})
        return await self.site.host.call_either(bound)
