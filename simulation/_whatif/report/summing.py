"""From measurements to figures."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean, stdev

from greenroom.simulation._whatif.report.cautions import warnings_about
from greenroom.simulation._whatif.report.figures import Figures, GraphNode, PathPart, Queue, Spread
from greenroom.simulation._whatif.running.arrivals import Step
from greenroom.simulation._whatif.running.measurements import Measurements
from greenroom.simulation._whatif.running.stations import Station

# Neighbours in a queue are alike, so the margin comes from the means of long groups.
_GROUPS = 20
_STUDENT_T_95 = 2.093
_KINDS = ("model", "tool", "people", "other")


def figures_of(found: Measurements, first: Measurements) -> Figures:
    """Those of a configuration, beside the `first` of its study."""
    configuration, count, is_steady = found.configuration, len(found.seconds), _is_steady(found)
    time = _spread(found.seconds, is_steady)
    changes = [ours - theirs for ours, theirs in zip(found.seconds, first.seconds, strict=False)]
    visited = [each for each in found.stations.all.values() if _is_worth_showing(each)]
    visited.sort(key=lambda station: (_KINDS.index(station.kind), station.name))
    queues = tuple(_queue(station, found) for station in visited)
    return Figures(
        name=configuration.name,
        agent=configuration.agent.name,
        rate=configuration.rate,
        arrivals=count,
        is_steady=is_steady,
        success_rate=found.endings["completed"] / count,
        endings=dict(found.endings.most_common()),
        time=time,
        change=None if found is first else _spread(changes, is_steady and _is_steady(first)),
        cost=_spread(found.costs) if found.has_costs else None,
        queues=queues,
        critical_path=_path(found, time.mean),
        graph=_graph(found, time.mean),
        trend=tuple(_group_means(found.crowds)),
        warnings=tuple(warnings_about(found, queues, time)),
    )


def _is_steady(found: Measurements) -> bool:
    loads = (_load(station, found) or 0 for station in found.stations.all.values())
    return not found.was_cut_short and all(load < 1 for load in loads)


def _spread(values: Sequence[float], is_steady: bool = True) -> Spread:
    """A mean that grows with the length of the study has no margin."""
    ranked, means = sorted(values), _group_means(values)
    at = tuple(ranked[max(0, math.ceil(len(ranked) * rank / 100) - 1)] for rank in range(101))
    has_margin = is_steady and len(means) == _GROUPS
    margin = _STUDENT_T_95 * stdev(means) / math.sqrt(_GROUPS) if has_margin else None
    return Spread(
        mean=fmean(values), margin=margin, p50=at[50], p95=at[95], p99=at[99], percentiles=at
    )


def _group_means(values: Sequence[float]) -> list[float]:
    groups = min(_GROUPS, len(values))
    bounds = (len(values) * group // groups for group in range(groups + 1))
    return [fmean(values[start:end]) for start, end in pairwise(bounds)]


def _is_worth_showing(station: Station) -> bool:
    return any(station.waits) if station.only_admits else bool(station.waits)


def _queue(station: Station, found: Measurements) -> Queue:
    (pool, limit), load = found.stations.pool_of(station), _load(station, found)
    window, count = found.stations.window, len(found.seconds)
    elapsed = window.end - window.start or math.inf
    return Queue(
        kind=station.kind,
        name=station.name,
        limit=limit,
        calls_per_run=len(station.waits) / count,
        failed=station.failures / len(station.waits),
        in_use=station.busy_seconds / elapsed,
        utilisation=limit and sum(each.busy_seconds for each in pool) / elapsed / limit,
        load=load,
        wait=_spread(station.waits, (load or 0) < 1),
    )


def _load(station: Station, found: Measurements) -> float | None:
    pool, limit = found.stations.pool_of(station)
    work_per_run = sum(map(_work_asked_of, pool)) / len(found.seconds)
    return limit and found.configuration.rate * work_per_run / limit


def _work_asked_of(station: Station) -> float:
    """In seconds, with the calls that a timeout took out of the queue."""
    return len(station.waits) * station.work_seconds / (station.served or 1)


def _path(found: Measurements, mean: float) -> tuple[PathPart, ...]:
    count = len(found.seconds)
    return tuple(
        PathPart(
            step=" > ".join(activity.step) or found.configuration.agent.name,
            kind=activity.kind,
            name=activity.name,
            phase=activity.phase,
            seconds=seconds / count,
            share=seconds / count / mean,
        )
        for activity, seconds in sorted(found.path.items(), key=lambda item: (-item[1], item[0]))
    )


def _graph(found: Measurements, mean: float) -> tuple[GraphNode, ...]:
    spent: defaultdict[Step, float] = defaultdict(float)
    for activity, seconds in found.path.items():
        spent[activity.step] += seconds / len(found.seconds)
    positions = {step: position for position, step in enumerate(found.needs)}
    return tuple(
        GraphNode(
            name=step[-1] if step else found.configuration.agent.name,
            parent=positions[step[:-1]] if step else None,
            needs=tuple(positions[need] for need in needs),
            seconds=spent[step],
            share=spent[step] / mean if mean else 0.0,
        )
        for step, needs in found.needs.items()
    )
