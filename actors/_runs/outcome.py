"""How a run ended, as its caller sees it."""

from attrs import field, frozen

from greenroom.actors._errors import RunError, RunNotCompleted
from greenroom.effects._errors import GreenroomError
from greenroom.effects._models.errors import ModelError
from greenroom.kernel import CancelReason, FailureKind, RunResult, Termination, Usage


@frozen(kw_only=True)
class Outcome:
    """The end of a run.

    `text` is the last reply, whatever the ending, and `usage` covers the run's whole tree.
    That reply is `incomplete` if the provider cut it off or refused it, or a cancel stopped it.
    `error` is set if a failure ended the run, and `cancel_reason` if a cancel did.
    """

    run_id: str
    termination: Termination
    text: str
    incomplete: bool = False
    usage: Usage
    error: GreenroomError | None = field(default=None, eq=False)
    cancel_reason: CancelReason | None = None

    @property
    def output(self) -> str:
        """The answer. Raises `RunNotCompleted`, saying why, unless the run completed."""
        if self.termination is not Termination.COMPLETED:
            raise RunNotCompleted(self._why_not()) from self.error
        return self.text

    def _why_not(self) -> str:
        if self.error is not None:
            return f"The run failed: {self.error}"
        if self.cancel_reason is not None:
            return f"The run was cancelled ({self.cancel_reason}); .text has what it had said."
        return (
            f"The run reached a limit ({self.termination}); .text has its last reply. "
            "Raise the limit with limits=Limits(...), or send another message to go on."
        )


def outcome_of(run_id: str, result: RunResult, cause: BaseException | None = None) -> Outcome:
    """The outcome for a result. `cause` is the exception behind a failure, if it is at hand."""
    error: GreenroomError | None = None
    if (failure := result.failure) is not None:
        if failure.kind is FailureKind.INTERNAL:
            error = RunError(failure.message)
            error.__cause__ = cause
        else:
            error = ModelError(failure.message, kind=failure.kind)
    return Outcome(
        run_id=run_id,
        termination=result.termination,
        text=result.text,
        incomplete=result.incomplete,
        usage=result.usage,
        error=error,
        cancel_reason=result.cancel_reason,
    )
