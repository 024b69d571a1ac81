"""What a workflow whose nodes have all ended comes to."""

from attrs import evolve, frozen

from greenroom.kernel._values.endings import (
    Failure,
    FailureKind,
    NodeOutput,
    NodeResult,
    NodeStatus,
    Termination,
)
from greenroom.kernel._workflows.outputs import sections, shown, shown_result
from greenroom.kernel._workflows.progress import Place, Progress


@frozen(kw_only=True)
class Summary:
    """It has completed if its final nodes have. If not, it ends as the node to blame did."""

    nodes: tuple[NodeResult, ...]
    text: str
    termination: Termination = Termination.COMPLETED
    failure: Failure | None = None


def summarise(progress: Progress) -> Summary:
    """The results in the order of the graph, and the ending that they add up to."""
    results = [_result(place) for place in progress.places]
    finals = [each for each in _last(progress) if results[each].status is not NodeStatus.SKIPPED]
    for position in finals:
        results[position] = evolve(results[position], final=True)
    summary = Summary(nodes=tuple(results), text=_text([results[each] for each in finals]))
    if progress.fatal is not None:
        return evolve(summary, termination=Termination.ERROR, failure=progress.fatal)
    for position in finals:
        if results[position].status is not NodeStatus.COMPLETED:
            cause = progress.places[position].cause
            return _blame(summary, progress, progress.places[position if cause is None else cause])
    return summary


def failure_of_node(progress: Progress, place: Place, failure: Failure | None) -> Failure:
    """A node's failure as the workflow's. It keeps its kind, so a bad key is still known as one."""
    if failure is None:
        failure = Failure(FailureKind.INTERNAL, "It was cancelled.")
    elif failure.kind is FailureKind.INVALID_OUTPUT:
        # It may quote an output, and a model that called the workflow will read it.
        quarantined = place.node.terms.quarantined or progress.is_given_quarantined(place)
        why = NodeOutput(failure.message, quarantined=quarantined)
        failure = evolve(failure, message=shown(why))
    return evolve(failure, message=f"Node {place.name!r} did not complete. {failure.message}")


def _blame(summary: Summary, progress: Progress, culprit: Place) -> Summary:
    termination = _result(culprit).termination or Termination.ERROR
    if termination not in (Termination.ERROR, Termination.USER_ABORT):
        return evolve(summary, termination=termination)
    failure = failure_of_node(progress, culprit, _result(culprit).failure)
    return evolve(summary, termination=Termination.ERROR, failure=failure)


def _result(place: Place) -> NodeResult:
    assert place.result is not None
    return place.result


def _last(progress: Progress) -> list[int]:
    declared, output = enumerate(progress.places[: progress.declared]), progress.graph.output
    if output is not None:
        return [position for position, place in declared if place.name == output]
    return [position for position, place in declared if not place.dependents]


def _text(finals: list[NodeResult]) -> str:
    if len(finals) == 1:
        return shown_result(finals[0]) if finals[0].has_output else ""
    return "\n\n".join(sections([(each.name, shown_result(each)) for each in finals]))
