"""The chain of spans that made a run as long as it was."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence

from greenroom.simulation._whatif.running.arrivals import Activity, Span, Step

# Ties come of constant latencies in a fan-out, where one twin is as good as another.
_TIES_WEIGHED = 256


def critical_path(
    spans: Sequence[Span], start: float, end: float, needs: Mapping[Step, Sequence[Step]]
) -> Iterator[tuple[Activity, float]]:
    """Each activity with its seconds, from the end backwards. They add up to the whole.

    The runtime itself takes no virtual time, so what let a span begin ended at that very moment.
    """
    spans = sorted(spans, key=lambda span: span.end)
    ends, step, now = [span.end for span in spans], Step(), end
    while now > start:
        past = bisect_right(ends, now)
        latest = ends[past - 1] if past else start
        if latest < now:
            yield Activity(step, "other", "", "work"), now - latest
            now = latest
            continue
        tied = spans[max(bisect_left(ends, now), past - _TIES_WEIGHED) : past]
        span = tied[0] if len(tied) == 1 else _nearest(tied, step, needs)
        yield span.activity, now - span.start
        step, now = span.activity.step, span.start


def _nearest(tied: Sequence[Span], later: Step, needs: Mapping[Step, Sequence[Step]]) -> Span:
    """Of spans that ended together, the one that `later` was waiting for."""
    awaited = _upstream(later, needs)

    def closeness(span: Span) -> tuple[int, bool]:
        step, shared = span.activity.step, 0
        while shared < min(len(step), len(later)) and step[shared] == later[shared]:
            shared += 1
        return shared, step[: shared + 1] in awaited

    return max(tied, key=closeness)


def _upstream(step: Step, needs: Mapping[Step, Sequence[Step]]) -> set[Step]:
    """All that comes before it, since a node between the two may take no time."""
    found, unvisited = {step}, [step]
    while unvisited and len(found) < _TIES_WEIGHED:
        new = set(needs[unvisited.pop(0)]) - found
        found |= new
        unvisited += sorted(new)
    return found
