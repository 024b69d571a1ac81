"""How a node of a workflow ended, as the workflow's caller sees it."""

from typing import Any

from greenroom.actors._agents.plans import Plan
from greenroom.actors._errors import RunError, RunNotCompleted
from greenroom.effects._tools.faults import Mismatch
from greenroom.kernel import NodeResult


class NodeOutcome:
    """The end of a node, in `Outcome.nodes`.

    `termination` is that of its agent, and `error` says what went wrong, if anything did.
    The output of one that is `quarantined` may hold anything that its agent read.
    """

    __slots__ = ("_plan", "_result", "error", "name", "quarantined", "status", "termination")

    def __init__(self, result: NodeResult, plan: Plan) -> None:
        self.name = result.name
        self.status = result.status
        self.termination = result.termination
        self.error = result.failure.message if result.failure else None
        self.quarantined = any(output.quarantined for output in result.outputs)
        self._result = result
        self._plan = plan

    @property
    def output(self) -> Any:
        """Of its agent's `output_type`, or a list of those for a fan-out.

        Raises `RunNotCompleted`, saying why, if it has none.
        """
        if not self._result.has_output:
            why = f"Node {self.name!r} has no output ({self.status}). {self.error or ''}"
            raise RunNotCompleted(why.rstrip())
        try:
            return self._plan.value_of(self._result)
        except Mismatch as error:
            raise RunError(f"The output of {self.name!r} does not fit its type.\n{error}") from None

    @property
    def patches(self) -> list[str]:
        """What its agents changed in their worktrees, for `git apply`."""
        return [output.patch for output in self._result.outputs if output.patch]

    def __repr__(self) -> str:
        return f"<NodeOutcome {self.name}: {self.status}>"
