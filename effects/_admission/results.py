"""What admission gives back."""

from enum import StrEnum
from typing import Any, Literal, TypeAlias

from attrs import field, frozen

from greenroom.effects._ledger.entries import DRY_RUN
from greenroom.effects._ledger.ledger import Chain
from greenroom.kernel import Attachments, Image, Question, ResultKind

StageOutcome: TypeAlias = Literal["passed", "denied", "failed", "skipped", "committed", "dry-run"]


class Stage(StrEnum):
    """The stages, in order."""

    INPUT = "input"
    CAPABILITY = "capability"
    POLICY = "policy"
    APPROVAL = "approval"
    IDEMPOTENCY = "idempotency"
    BUDGET = "budget"
    EXECUTION = "execution"
    OUTPUT = "output"


Finding: TypeAlias = tuple[Stage, StageOutcome, str | None]


@frozen
class Evidence:
    """What one stage found. It never holds a value of the call's."""

    seq: int
    stage: Stage
    outcome: StageOutcome
    code: str | None = None


@frozen
class CallError:
    """Why a call did not succeed. `issues` are the faults in its input or output, with paths."""

    code: str
    stage: Stage
    issues: tuple[str, ...] = ()


@frozen(kw_only=True)
class CallResult:
    """The end of a call: its `output` if it is `ok`, and else its `error`.

    `text` and `images` are what a model would get, and `attachments` are for the host. `started`
    says whether the tool's own code ran. A `replayed` result is that of an earlier call with the
    same idempotency key. `question` says why approval is required. `ledger` is the call's own
    chain, if it was given no ledger.
    """

    text: str
    output: Any = field(default=None, repr=False)
    error: CallError | None = None
    images: tuple[Image, ...] = ()
    attachments: Attachments | None = None
    started: bool = False
    nothing_happened: bool = False
    dry_run: bool = False
    replayed: bool = False
    question: Question | None = None
    ledger: Chain | None = field(default=None, repr=False)
    kind: ResultKind = ResultKind.OK
    _findings: tuple[Finding, ...] = field(default=(), repr=False)

    @property
    def ok(self) -> bool:
        """Whether it succeeded."""
        return self.error is None

    @property
    def evidence(self) -> tuple[Evidence, ...]:
        """What each stage found, in order."""
        return tuple(Evidence(seq, *finding) for seq, finding in enumerate(self._findings))


def code_of(result: CallResult) -> str | None:
    """The code that history and the ledger keep. It is None only for an effect that took place."""
    if result.error is not None:
        return result.error.code
    return DRY_RUN if result.dry_run else "idempotency_duplicate" if result.replayed else None
