"""G7: what fails or is slow in one session harms no other."""

from greenroom.kernel import (
    CallProvider,
    ExecuteTool,
    FailureKind,
    NodeStatus,
    Observation,
    Preempted,
    Termination,
)
from greenroom.simulation._checks.check import Broken, Check
from greenroom.simulation._checks.facts import Facts, RunFacts

_GOOD_ENDS = (NodeStatus.COMPLETED, NodeStatus.SKIPPED)


class Isolation(Check):
    """A run may end badly only for a cause of its own. The world also watches for actor crashes."""

    name = "G7"

    def observed(self, run: RunFacts, observation: Observation) -> None:
        if isinstance(observation, Preempted) and not (
            run.session.alarms or _passes_failure_on(run)
        ):
            raise Broken(f"{run} was preempted, with no critical signal and no failure to pass on.")

    def ending_stored(self, run: RunFacts) -> None:
        assert run.result is not None
        termination = run.result.termination
        if termination is Termination.USER_ABORT and not self.facts.has_cause_to_stop(run):
            raise Broken(f"{run} was cancelled, though nothing cancelled it or an ancestor.")
        may_fail = run.met_failure or run.has_code_around_its_model or _wrote_nonsense(run)
        may_fail |= run.has_a_fatal_child or any(
            node.status not in _GOOD_ENDS for node in run.result.nodes
        )
        if termination is Termination.ERROR and not may_fail:
            raise Broken(f"{run} ended in an error, though nothing of its own had failed.")


def _passes_failure_on(run: RunFacts) -> bool:
    """A node can fail with no child that does, as when its reply cannot be read."""
    nodes = run.graph.nodes if run.graph else ()
    return run.has_a_fatal_child or any(node.terms.on_failure == "propagate" for node in nodes)


def _wrote_nonsense(run: RunFacts) -> bool:
    failure = run.result.failure if run.result else None
    return failure is not None and failure.kind is FailureKind.INVALID_OUTPUT


def check_nothing_held_up(facts: Facts, *, models_queue: bool, tools_queue: bool) -> None:
    """As time passes, every stored call must have begun, unless a limit may be holding it."""
    for run in facts.unfinished.values():
        kernel = facts.replayed.get(run.request.session)
        if kernel is None or kernel.run_id != run.request.id or facts.has_cause_to_stop(run):
            continue
        if facts.is_preempted(run):
            continue
        for letter in run.session.waiting_letters():
            raise Broken(f"Time passed while a {letter.event.kind} for {run} was kept waiting.")
        may_wait = models_queue or run.budget is not None
        for effect in kernel.pending.values():
            if isinstance(effect, CallProvider) and not may_wait:
                if effect.id not in run.asked and not run.has_code_around_its_model:
                    raise Broken(f"Time passed while the model call of {run} was kept waiting.")
            elif (
                isinstance(effect, ExecuteTool)
                and not tools_queue
                and not run.calls[effect.call.id].starts
            ):
                raise Broken(f"Time passed while {effect.call.name} of {run} was kept waiting.")
