"""Takes a graph from its roots to its end. An answer costs the same however large the graph is."""

from collections import deque
from collections.abc import Iterable, Sequence
from heapq import heappop, heappush

from attrs import evolve

from greenroom.kernel._values.endings import (
    Failure,
    FailureKind,
    NodeOutput,
    NodeResult,
    NodeStatus,
    Termination,
)
from greenroom.kernel._workflows import kinds, launches
from greenroom.kernel._workflows.graph import Graph, check_size, edges_of
from greenroom.kernel._workflows.launches import AgentLaunch, FunctionLaunch
from greenroom.kernel._workflows.nodes import DepPolicy, Node, NodeKind
from greenroom.kernel._workflows.policies import reason_to_skip
from greenroom.kernel._workflows.progress import Attempt, Place, Progress
from greenroom.kernel._workflows.protocol import WorkflowNodeFinished, WorkflowNodeStarted
from greenroom.kernel._workflows.ranking import ranks
from greenroom.kernel._workflows.summary import failure_of_node


class Engine:
    """Changes a `Progress`, and lists in `news` the nodes that start or end meanwhile.

    Once it is `out_of` a budget it refuses agents, but still calls functions on what there is.
    """

    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.news: list[WorkflowNodeStarted | WorkflowNodeFinished] = []
        self.out_of: Termination | None = None
        self.has_refused = False
        # A queue, since a skip can run down a chain that is deeper than the stack.
        self._unblocked: deque[int] = deque()

    @classmethod
    def begin(cls, graph: Graph, input: str) -> "Engine":
        """Load a graph that has passed `check_graph`."""
        rules = evolve(graph, nodes=())
        engine = cls(Progress(graph=rules, input=input, declared=len(graph.nodes)))
        engine._add(graph.nodes, prefix="")
        engine._open_unblocked()
        return engine

    def next_launch(self, slots: int | None = None) -> AgentLaunch | FunctionLaunch | None:
        """The most urgent launch, which is now running. None if there is none, or no slot."""
        progress = self.progress
        most = min(progress.graph.concurrency, slots or progress.graph.concurrency)
        while progress.ready and progress.fatal is None and len(progress.running) < most:
            _, position, number = heappop(progress.ready)
            place = progress.places[position]
            if self.out_of is not None and not launches.calls_function(place):
                self.has_refused = True
                self._take(position, number, Attempt(NodeOutput(""), self.out_of))
                continue
            if not place.started:
                place.started = True
                self.news.append(WorkflowNodeStarted(node=place.name))
            try:
                launch = launches.launch(progress, place, number)
            except ValueError as error:
                self._take(position, number, Attempt.refused(str(error)))
            else:
                progress.running[launch.label] = (position, number)
                return launch
        return None

    def place_of(self, label: str) -> Place:
        """The node of a running launch."""
        return self.progress.places[self.progress.running[label][0]]

    def finish(self, label: str, attempt: Attempt) -> None:
        """Take the answer to a launch."""
        place = self.place_of(label)
        if self._is_tainted(place):
            attempt = evolve(attempt, output=evolve(attempt.output, quarantined=True))
        self.progress.answers += 1
        position, number = self.progress.running.pop(label)
        terms, retried = place.node.terms, place.retried.get(number, 0)
        may_retry = terms.on_failure == "retry" and retried < terms.retries
        if may_retry and attempt.started and attempt.termination is Termination.ERROR:
            place.retried[number] = retried + 1
            self._queue(position, [number])
        else:
            self._take(position, number, attempt)

    def submit(self, label: str, nodes: Sequence[Node], prefix: str) -> int:
        """Add nodes of a running launch that fit the quota. Returns their first position.

        They get the submitter's terms and no more. What waits for the submitter waits for them too.
        """
        progress, submitter = self.progress, self.place_of(label)
        base = len(progress.places)
        terms = launches.terms_of(submitter)
        self._add([evolve(node, terms=terms) for node in nodes], prefix)
        waiting = [each for each in submitter.dependents if progress.places[each].unmet]
        for position, place in enumerate(progress.places[base:], base):
            if not place.dependents:
                place.dependents += waiting
                for dependent in (progress.places[each] for each in waiting):
                    dependent.needs[place.name] = position
                    dependent.unmet += 1
        self._open_unblocked()
        return base

    def halt(self) -> None:
        """End every node that has not ended."""
        self.progress.ready.clear()
        self.progress.running.clear()
        for place in self.progress.places:
            if place.result is None:
                place.result = kinds.cut_short(place, Termination.USER_ABORT)
                self.news.append(WorkflowNodeFinished(result=place.result))

    def _add(self, nodes: Sequence[Node], prefix: str) -> None:
        progress, edges = self.progress, edges_of(nodes)
        base = len(progress.places)
        ranked = ranks(nodes, edges.dependents, edges.order, progress.graph.priorities)
        progress.size += len(nodes)
        for index, node in enumerate(nodes):
            needs = {name: base + need for name, need in edges.needs[index].items()}
            place = Place(
                node=node,
                name=prefix + node.name,
                rank=ranked[index],
                needs=needs,
                dependents=[base + each for each in edges.dependents[index]],
                unmet=0 if node.dep_policy is DepPolicy.OPTIONAL else len(needs),
            )
            progress.places.append(place)
            if not place.unmet:
                self._unblocked.append(base + index)
        positions = {node.name: position for position, node in enumerate(nodes, base)}
        for position, node in enumerate(nodes, base):
            for branch in node.branches:
                for place in (progress.places[positions[name]] for name in branch.nodes):
                    labels = (*place.chosen_by.get(position, ()), branch.label)
                    place.chosen_by = place.chosen_by | {position: labels}

    def _open_unblocked(self) -> None:
        while self._unblocked:
            position = self._unblocked.popleft()
            place = self.progress.places[position]
            try:
                self._follow(position, self._skip(place) or self._first_round(place))
            except ValueError as error:
                self._follow(position, _failed(place, error))

    def _skip(self, place: Place) -> NodeResult | None:
        if (reason := reason_to_skip(self.progress, place)) is None:
            return None
        status, culprit = reason
        if culprit is not None:
            earlier = self.progress.places[culprit].cause
            place.cause = culprit if earlier is None else earlier
        return NodeResult(name=place.name, status=status)

    def _first_round(self, place: Place) -> kinds.Round | NodeResult:
        progress = self.progress
        items = kinds.listed(progress, place)
        further_rounds = max(place.node.max_iters - 1, 0)
        added = len(items) + len(place.node.entrants) + further_rounds
        check_size(progress.size + added, progress.graph.max_nodes)
        progress.size += added
        return kinds.begin(place, items)

    def _take(self, position: int, number: int, attempt: Attempt) -> None:
        place = self.progress.places[position]
        place.attempts[number] = attempt
        if attempt.termination is Termination.ERROR:
            self._propagate(position, attempt.failure)
        if len(place.attempts) < place.width:
            return
        try:
            ending = attempt.termination
            following = kinds.go_on(place) if place.started else kinds.cut_short(place, ending)
        except ValueError as error:
            following = _failed(place, error)
        place.round += 1
        self._follow(position, following)
        self._open_unblocked()

    def _follow(self, position: int, following: kinds.Round | NodeResult) -> None:
        progress = self.progress
        place = progress.places[position]
        place.attempts, place.retried = {}, {}
        if isinstance(following, kinds.Round):
            place.width, place.subjects = following.width, following.subjects
            self._queue(position, range(following.width))
            return
        place.result, place.subjects = following, ()
        self.news.append(WorkflowNodeFinished(result=following))
        if following.termination is Termination.ERROR:
            self._propagate(position, following.failure)
        for each in place.dependents:
            dependent = progress.places[each]
            if dependent.unmet:
                dependent.unmet -= 1
                if not dependent.unmet:
                    self._unblocked.append(each)

    def _queue(self, position: int, numbers: Iterable[int]) -> None:
        progress = self.progress
        urgency = progress.graph.priorities.age * progress.answers - progress.places[position].rank
        for number in numbers:
            heappush(progress.ready, (urgency, position, number))

    def _propagate(self, position: int, failure: Failure | None) -> None:
        place = self.progress.places[position]
        if place.node.terms.on_failure == "propagate" and self.progress.fatal is None:
            self.progress.fatal = failure_of_node(self.progress, place, failure)

    def _is_tainted(self, place: Place) -> bool:
        """A function may pass its arguments on word for word, so their mark stays on."""
        if place.node.kind is not NodeKind.REDUCE:
            return place.node.terms.quarantined
        return self.progress.is_given_quarantined(place)


def _failed(place: Place, error: ValueError) -> NodeResult:
    return NodeResult(
        name=place.name,
        status=NodeStatus.FAILED,
        termination=Termination.ERROR,
        failure=Failure(FailureKind.INVALID_OUTPUT, str(error)),
    )
