"""The five kinds of node. Each says how it begins, and what follows a round of launches.

A rule raises ValueError to fail its node.
"""

from collections.abc import Callable

from attrs import evolve, frozen

from greenroom.kernel._values.endings import (
    Failure,
    FailureKind,
    NodeOutput,
    NodeResult,
    NodeStatus,
    Termination,
)
from greenroom.kernel._workflows import launches
from greenroom.kernel._workflows.nodes import NodeKind
from greenroom.kernel._workflows.outputs import before_last_line, items_of, json_in, label_in
from greenroom.kernel._workflows.progress import Attempt, Place, Progress


@frozen
class Round:
    """Launch this many times, on these subjects."""

    width: int
    subjects: tuple[NodeOutput, ...] = ()


def listed(progress: Progress, place: Place) -> tuple[NodeOutput, ...]:
    """The list that a node works on, if it has one."""
    node = place.node
    if node.over is not None and node.source is not None:
        return tuple(items_of(progress.result_of(node.source, place), node.over))
    return tuple(NodeOutput(item) for item in node.items or ())


def begin(place: Place, items: tuple[NodeOutput, ...]) -> Round | NodeResult:
    """A node's first round, or its result if it has nothing to launch."""
    node = place.node
    if node.fans_out:
        return Round(len(items), items) if items else _gather(place, [])
    if node.kind is NodeKind.TOURNAMENT:
        return Round(len(node.entrants)) if node.entrants else _pair_off(place, items)
    return Round(1)


def go_on(place: Place) -> Round | NodeResult:
    """What follows a round whose attempts are all in."""
    return _RULES[place.node.kind](place, [place.attempts[n] for n in range(place.width)])


def cut_short(place: Place, termination: Termination) -> NodeResult:
    """The result of a node that the workflow ended without, with what it had finished."""
    if not place.started:
        return NodeResult(name=place.name, status=NodeStatus.NOT_STARTED, termination=termination)
    node, outputs = place.node, place.subjects if place.node.kind is NodeKind.LOOP else ()
    if node.fans_out:
        outputs = _successes([place.attempts[number] for number in sorted(place.attempts)])
    status = NodeStatus.COMPLETED_PARTIAL if outputs else NodeStatus.FAILED
    return NodeResult(
        name=place.name,
        status=status,
        outputs=outputs,
        is_list=node.fans_out,
        termination=termination,
    )


def _as_it_ended(place: Place, attempt: Attempt) -> NodeResult:
    status = attempt.status
    has_output = status is NodeStatus.COMPLETED or (
        status is NodeStatus.COMPLETED_PARTIAL and attempt.output.text
    )
    return NodeResult(
        name=place.name,
        status=status,
        outputs=(attempt.output,) if has_output else (),
        termination=attempt.termination,
        failure=attempt.failure,
    )


def _successes(attempts: list[Attempt]) -> tuple[NodeOutput, ...]:
    return tuple(each.output for each in attempts if each.status is NodeStatus.COMPLETED)


def _first_setback(attempts: list[Attempt]) -> Attempt | None:
    return next((each for each in attempts if each.status is not NodeStatus.COMPLETED), None)


def _first_propagated(place: Place, attempts: list[Attempt]) -> Attempt | None:
    if place.node.terms.on_failure != "propagate":
        return None
    return next((each for each in attempts if each.termination is Termination.ERROR), None)


def _spawn(place: Place, attempts: list[Attempt]) -> NodeResult:
    return _gather(place, attempts) if place.node.fans_out else _as_it_ended(place, attempts[0])


def _gather(place: Place, attempts: list[Attempt]) -> NodeResult:
    outputs, setback = _successes(attempts), _first_setback(attempts)
    result = NodeResult(
        name=place.name,
        status=NodeStatus.COMPLETED,
        outputs=outputs,
        is_list=True,
        termination=Termination.COMPLETED,
    )
    if setback is None:
        return result
    failure = setback.failure or Failure(FailureKind.INTERNAL, f"It ended: {setback.termination}.")
    count = f"{len(attempts) - len(outputs):,} of its {len(attempts):,} items did not complete"
    all_failed = all(each.status is NodeStatus.FAILED for each in attempts)
    return evolve(
        result,
        status=NodeStatus.FAILED if all_failed else NodeStatus.COMPLETED_PARTIAL,
        termination=setback.termination,
        failure=evolve(
            failure,
            message=f"{count}. The first is item {attempts.index(setback)}: {failure.message}",
        ),
    )


def _loop(place: Place, attempts: list[Attempt]) -> Round | NodeResult:
    node, (attempt,) = place.node, attempts
    if attempt.status is not NodeStatus.COMPLETED:
        result = _as_it_ended(place, attempt)
        is_partial = result.status is NodeStatus.COMPLETED_PARTIAL
        return evolve(result, outputs=result.outputs or place.subjects) if is_partial else result
    output = attempt.output
    if launches.asks_whether_to_stop(place):
        stops, output = output.text == "true", place.subjects[0]
    elif node.until is not None and (rest := before_last_line(output, node.until)):
        stops, output = True, rest if rest.text or not place.subjects else place.subjects[0]
    else:
        value = json_in(output.text)
        stops = isinstance(value, dict) and value.get("loop_continue") is False
    if stops or launches.iteration(place) + 1 == node.max_iters:
        return _as_it_ended(place, Attempt(output))
    return Round(1, (output,))


def _classify(place: Place, attempts: list[Attempt]) -> NodeResult:
    result = _as_it_ended(place, attempts[0])
    if result.status is not NodeStatus.COMPLETED:
        return result
    labels = (branch.label for branch in place.node.branches)
    return evolve(result, label=label_in(attempts[0].output.text, labels))


def _tournament(place: Place, attempts: list[Attempt]) -> Round | NodeResult:
    fatal = _first_propagated(place, attempts)
    setback = fatal or _first_setback(attempts)
    if fatal is None and launches.writes_entries(place) and (entries := _successes(attempts)):
        return _pair_off(place, entries)
    if setback is not None:
        return evolve(_as_it_ended(place, setback), status=NodeStatus.FAILED, outputs=())
    sides = (launches.SIDES.index(label_in(each.output.text, launches.SIDES)) for each in attempts)
    winners = (place.subjects[2 * match + side] for match, side in enumerate(sides))
    bye = place.subjects[2 * len(attempts) :]
    return _pair_off(place, (*winners, *bye))


def _pair_off(place: Place, entries: tuple[NodeOutput, ...]) -> Round | NodeResult:
    if not entries:
        raise ValueError("It has no entries.")
    if len(entries) == 1:
        (winner,) = entries
        # No agent need have written it: a quarantined submitter can give the list itself.
        quarantined = winner.quarantined or place.node.terms.quarantined
        return _as_it_ended(place, Attempt(evolve(winner, quarantined=quarantined)))
    return Round(len(entries) // 2, entries)


_RULES: dict[NodeKind, Callable[[Place, list[Attempt]], Round | NodeResult]] = {
    NodeKind.SPAWN: _spawn,
    NodeKind.LOOP: _loop,
    NodeKind.CLASSIFY: _classify,
    NodeKind.TOURNAMENT: _tournament,
    NodeKind.REDUCE: _spawn,
}
