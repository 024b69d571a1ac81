"""Which node or sub-agent a run is, and how those depend on each other."""

import re
from collections.abc import Mapping

from greenroom.actors._runs.live import LiveRun
from greenroom.kernel._workflows.graph import Graph, edges_of
from greenroom.simulation._whatif.running.arrivals import Step

_ROUND = re.compile(r"\[[^]]*\]")


class Steps:
    """`needs` has each step that is known, with those that come directly before it."""

    def __init__(self, root_name: str, launches: Mapping[str, str]) -> None:
        self.needs: dict[Step, tuple[Step, ...]] = {(): ()}
        self._root_name = root_name
        self._launches = launches
        self._workflows: set[Step] = set()

    def locate(self, run: LiveRun) -> tuple[Step, Step]:
        """A run's step, and its place, which also tells a node's items and rounds apart."""
        step: Step = ()
        place: Step = ()
        if run.parent is not None:
            step, place = self.locate(run.parent)
            is_node = run.parent.role.plan is not None
            label = self._launches[run.request.id] if is_node else run.request.path[-1]
            step, place = self._below(step, _ROUND.sub("", label)), (*place, label)
        elif run.request.path[0] != self._root_name:  # A message has woken it.
            step = place = self._below(step, run.request.path[0])
        if run.role.name != run.request.path[-1]:  # It has been handed off.
            step = self._below(step, run.role.name)
        if run.role.plan is not None and step not in self._workflows:
            self._add_workflow(step, run.role.plan.graph)
        return step, place

    def _below(self, parent: Step, name: str) -> Step:
        step = (*parent, name)
        self.needs.setdefault(step, (parent,))
        return step

    def _add_workflow(self, parent: Step, graph: Graph) -> None:
        self._workflows.add(parent)
        if not graph.nodes:  # A model writes them.
            return
        edges = edges_of(graph.nodes)
        for position in edges.order:
            needs = tuple((*parent, name) for name in edges.needs[position])
            self.needs[*parent, graph.nodes[position].name] = needs or (parent,)
