"""What a reader must know before trusting the figures."""

from collections.abc import Iterator, Sequence

from greenroom.simulation._whatif.report.figures import Queue, Spread
from greenroom.simulation._whatif.report.words import percent, rate, seconds, title_of
from greenroom.simulation._whatif.running.measurements import Measurements

_NEAR_CAPACITY = 0.9
_LONGEST_QUOTE = 300


def warnings_about(found: Measurements, queues: Sequence[Queue], time: Spread) -> Iterator[str]:
    """The gravest come first."""
    loaded = sorted(queues, key=lambda queue: -(queue.load or 0))
    yield from filter(None, (_about_load(queue, found) for queue in loaded))
    count, warm_up_seconds = len(found.seconds), found.stations.window.start
    if found.was_cut_short:
        yield f"Too many runs were under way at once, so only {count:,} arrivals were measured."
    elif warm_up_seconds < time.p95 and all((queue.load or 0) < 1 for queue in queues):
        yield (
            f"The warm-up ({seconds(warm_up_seconds)}) was shorter than a slow run "
            f"({seconds(time.p95)}), so the queues may not have filled. Use more arrivals."
        )
    unpriced = sorted({station.name for station in found.unpriced if station.waits})
    if unpriced and found.has_costs:
        yield f"The cost leaves out {', '.join(unpriced)}, for want of prices."
    if found.first_error:
        yield f"The first run to fail said: {found.first_error[:_LONGEST_QUOTE]}"
    if found.log.count:
        first = found.log.first[:_LONGEST_QUOTE]
        yield f"Errors logged: {found.log.count:,}. The first was: {first}"


def _about_load(queue: Queue, found: Measurements) -> str | None:
    if queue.load is None or queue.limit is None or queue.load < _NEAR_CAPACITY:
        return None
    load = f"The load on {title_of(queue.kind, queue.name)} is {percent(queue.load)} of capacity"
    if queue.load < 1:
        return f"{load}. So near the limit, waits settle slowly and a little more load is too much."
    if found.configuration.timeout is None:
        fate = "There is no steady state: its queue grows for as long as arrivals come, and the "
        fate += "times only reflect the length of the study"
    else:
        fate = "Only timeouts keep its queue from growing without end"
    return (
        f"{load}. {fate}. It needs a limit of {int(queue.load * queue.limit) + 1:,} or more, "
        f"or a rate below {rate(found.configuration.rate / queue.load)}."
    )
