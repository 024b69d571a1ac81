"""How a run ended, as its caller sees it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Generic, cast

from attrs import evolve, field, frozen

from greenroom.actors._agents.definition import Output
from greenroom.actors._agents.plans import Plan, WorkflowOutput
from greenroom.actors._errors import RunError, RunNotCompleted
from greenroom.actors._runs.nodes import NodeOutcome
from greenroom.effects._errors import GreenroomError
from greenroom.effects._models.errors import ModelError
from greenroom.effects._tools.errors import Blocked
from greenroom.effects._tools.faults import Mismatch
from greenroom.effects._tools.output_type import OutputType
from greenroom.kernel import (
    CancelReason,
    FailureKind,
    Graph,
    NodeResult,
    Pace,
    RunResult,
    Termination,
    Usage,
)

_FAILURES_OF_THE_RUN = (
    FailureKind.INTERNAL,
    FailureKind.INVALID_OUTPUT,
    FailureKind.TOOLS_UNAVAILABLE,
    FailureKind.SUB_AGENT,
    FailureKind.ISOLATION,
)


@frozen(kw_only=True)
class Outcome(Generic[Output]):
    """The end of a run.

    `text` is the last reply, whatever the ending, and `usage` covers the run's whole tree.
    That reply is `incomplete` if the provider cut it off or refused it, or a cancel stopped it.
    `error` is set if a failure ended the run, and `cancel_reason` if a cancel did.
    `speaker` is the agent that a handoff has given the conversation to, and `pace` says why a run
    in rounds stopped.
    """

    run_id: str
    termination: Termination
    text: str
    incomplete: bool = False
    usage: Usage
    error: GreenroomError | None = field(default=None, eq=False)
    cancel_reason: CancelReason | None = None
    speaker: str | None = None
    pace: Pace | None = None
    _output_type: OutputType | None = field(
        default=None, eq=False, repr=False, alias="_output_type"
    )
    _nodes: tuple[NodeResult, ...] = field(default=(), repr=False, alias="_nodes")

    @cached_property
    def nodes(self) -> Mapping[str, NodeOutcome]:
        """How each node of a workflow ended, by name and whatever the ending. An agent has none."""
        reader = self._output_type
        plan = reader.plan if isinstance(reader, WorkflowOutput) else Plan(graph=Graph())
        return {result.name: NodeOutcome(result, plan) for result in self._nodes}

    @property
    def output(self) -> Output:
        """The answer, of the agent's `output_type`.

        Raises `RunNotCompleted`, saying why, unless the run completed.
        """
        if self.termination is not Termination.COMPLETED:
            raise RunNotCompleted(self._why_not()) from self.error
        if self._nodes:
            finals = {each.name: self.nodes[each.name].output for each in self._nodes if each.final}
            return cast(Output, finals if len(finals) > 1 else next(iter(finals.values()), None))
        if self._output_type is None:
            return cast(Output, self.text)
        try:
            return cast(Output, self._output_type.read(self.text))
        except Mismatch as error:
            raise RunError(
                f"The reply does not fit the output_type as it is now.\n{error}"
            ) from None

    def _read_as(self, output_type: OutputType | None) -> "Outcome[Output]":
        return self if output_type is None else evolve(self, _output_type=output_type)

    def _why_not(self) -> str:
        if self.error is not None:
            return f"The run failed: {self.error}"
        if self.cancel_reason is not None:
            return f"The run was cancelled ({self.cancel_reason}); .text has what it had said."
        if self.termination in (Termination.NO_PROGRESS, Termination.MILESTONE_EXCEEDED):
            return f"The run was getting nowhere ({self.termination}); .text has its last reply."
        return (
            f"The run reached a limit ({self.termination}); .text has its last reply. "
            "Raise the limit with limits=Limits(...), or send another message to go on."
        )


def outcome_of(run_id: str, result: RunResult, cause: BaseException | None = None) -> Outcome:
    """The outcome for a result. `cause` is the exception behind a failure, if it is at hand."""
    error: GreenroomError | None = None
    if (failure := result.failure) is not None:
        if failure.kind is FailureKind.BLOCKED:
            error = Blocked(failure.message)
        elif failure.kind in _FAILURES_OF_THE_RUN:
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
        speaker=result.speaker or None,
        pace=result.pace,
        _nodes=result.nodes,
    )
