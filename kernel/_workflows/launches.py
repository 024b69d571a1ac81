"""What the host is asked to run for a node, and the words that an agent is given."""

from collections.abc import Iterable
from io import StringIO
from itertools import chain

from attrs import evolve, frozen

from greenroom.kernel._values.children import ChildTerms
from greenroom.kernel._values.endings import NodeOutput, NodeResult, NodeStatus
from greenroom.kernel._workflows.nodes import INPUT, ITEM, PREVIOUS, Node, NodeKind
from greenroom.kernel._workflows.outputs import sections, select, shown, shown_result
from greenroom.kernel._workflows.progress import Place, Progress
from greenroom.kernel._workflows.tasks import filled, references

SIDES = ("left", "right")

_LONGEST_TASK = 16 * 1024 * 1024
_UNMENTIONED = (NodeStatus.SKIPPED, NodeStatus.NOT_STARTED)


@frozen
class AgentLaunch:
    """Run `agent` on `task`."""

    label: str
    agent: str
    task: str
    terms: ChildTerms


@frozen
class FunctionLaunch:
    """Call `function` with the `arguments`, each under the name by which its node knows it."""

    label: str
    function: str
    arguments: tuple[NodeResult, ...]


def launch(progress: Progress, place: Place, number: int) -> AgentLaunch | FunctionLaunch:
    """One launch of the node's present round. Raises ValueError if its task cannot be written."""
    node, terms, label = place.node, terms_of(place), label_of(place, number)
    if node.kind is NodeKind.REDUCE:
        names = (INPUT, *place.needs)
        results = ((name, progress.result_of(name, place)) for name in names)
        arguments = (r if r.name == name else evolve(r, name=name) for name, r in results)
        return FunctionLaunch(label, node.function, tuple(arguments))
    if asks_whether_to_stop(place):
        latest = NodeResult(name=PREVIOUS, status=NodeStatus.COMPLETED, outputs=place.subjects)
        return FunctionLaunch(label, node.function, (latest,))
    if writes_entries(place):
        task = _task(progress, place, node.entrants[number], number)
        return AgentLaunch(label, node.entrant, task, terms)
    task = _task(progress, place, _template(node), number)
    return AgentLaunch(label, node.agent, "\n\n".join([task, *_demands(place, number)]), terms)


def terms_of(place: Place) -> ChildTerms:
    """Those of the node's present round. A judge is told nothing but the two entries."""
    terms = place.node.terms
    if place.node.kind is not NodeKind.TOURNAMENT:
        return terms
    inherits = terms.inherits if writes_entries(place) else "none"
    return evolve(terms, isolation="read_only", inherits=inherits)


def label_of(place: Place, number: int) -> str:
    """What tells a launch from all others in the workflow."""
    node = place.node
    if node.kind is NodeKind.LOOP:
        return f"{place.name}[{iteration(place)}{'.until' if asks_whether_to_stop(place) else ''}]"
    if node.kind is NodeKind.TOURNAMENT:
        return f"{place.name}[{place.round}.{number}]"
    return f"{place.name}[{number}]" if node.fans_out else place.name


def iteration(place: Place) -> int:
    """A loop's count, from 0. If a function decides when it stops, each takes two rounds."""
    return place.round // 2 if place.node.function else place.round


def calls_function(place: Place) -> bool:
    """Whether the node's present round needs no agent."""
    return place.node.kind is NodeKind.REDUCE or asks_whether_to_stop(place)


def asks_whether_to_stop(place: Place) -> bool:
    """Whether this round of a loop is its function's."""
    return place.node.kind is NodeKind.LOOP and bool(place.node.function) and place.round % 2 == 1


def writes_entries(place: Place) -> bool:
    """Whether this round of a tournament is its entrants'."""
    return bool(place.node.entrants) and place.round == 0


def _template(node: Node) -> str:
    if node.task is not None:
        return node.task
    return "{item}" if node.fans_out else "{input}"


def _task(progress: Progress, place: Place, template: str, number: int) -> str:
    """The template filled in, and then whatever the node is given that it has no place for."""
    node = place.node
    own: dict[str, NodeOutput] = {}
    if node.fans_out:
        own[ITEM] = place.subjects[number]
    elif node.kind is NodeKind.LOOP and place.subjects:
        own[PREVIOUS] = place.subjects[0]

    def text_of(path: str) -> str:
        name = path.partition(".")[0]
        if name in own:
            return shown(select(own[name], path))
        return "" if name == PREVIOUS else shown_result(progress.result_of(name, place), path)

    placed = {node.source, *(name for name, _ in references(template))}
    given = ((name, progress.result_of(name, place)) for name in place.needs if name not in placed)
    rest = [(name, shown_result(each)) for name, each in given if each.status not in _UNMENTIONED]
    rest += [(name, shown(output)) for name, output in own.items() if name not in placed]
    return _joined(chain(filled(template, text_of), (f"\n\n{each}" for each in sections(rest))))


def _joined(pieces: Iterable[str]) -> str:
    """Counts as it goes, since a short template can name a long output many times."""
    task = StringIO()
    for piece in pieces:
        if task.tell() + len(piece) > _LONGEST_TASK:
            raise ValueError(
                f"Its task would pass the limit of {_LONGEST_TASK:,} characters. "
                "Shorten what it is given with a reduce node."
            )
        task.write(piece)
    return task.getvalue()


def _demands(place: Place, number: int) -> list[str]:
    """What the kind of node asks of the reply."""
    node = place.node
    if node.kind is NodeKind.CLASSIFY:
        labels = ", ".join(branch.label for branch in node.branches)
        return [f"Answer with one of these labels, and nothing else: {labels}"]
    if node.kind is NodeKind.TOURNAMENT:
        pair = map(shown, place.subjects[2 * number : 2 * number + 2])
        return [
            *sections(list(zip(SIDES, pair, strict=True))),
            "Which of the two entries is better? End with a line that says only left or right.",
        ]
    if node.until is not None:
        return [f"If no further round is needed, end with a line that says only {node.until}"]
    return []
