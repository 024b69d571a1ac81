"""Line charts, with a curve for each configuration."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from xml.etree.ElementTree import Element

from attrs import frozen

from greenroom._timeline import duration
from greenroom._timeline.markup import add
from greenroom.simulation._whatif.report.figures import Figures, Spread
from greenroom.simulation._whatif.report.words import number

_WIDTH, _HEIGHT = 340, 210
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 326, 8, 188
_TIME_UNITS = (86400, 3600, 60, 1)
_LOGARITHMIC_FROM = 30
_ROUND_TIMES = (0.001, 0.01, 0.1, 1, 10, 60, 600, 3600, 21600, 86400, 864000, 8640000)
_PERCENTILES = {0.0: "min", 0.25: "p25", 0.5: "p50", 0.75: "p75", 0.99: "p99"}


@frozen
class Chart:
    """The points of a curve run from 0 to 1 across. `across` labels some of those places."""

    title: str
    about: str
    curves: Mapping[int, Sequence[tuple[float, float]]]
    across: Mapping[float, str]
    is_time: bool


def charts_of(everyone: Sequence[Figures]) -> Iterator[Chart]:
    """Those that have something to show."""
    times = {at: _by_percentile(each.time) for at, each in enumerate(everyone)}
    yield Chart("Time", "From the fastest run to the slow ones.", times, _PERCENTILES, True)
    if costs := {at: _by_percentile(each.cost) for at, each in enumerate(everyone) if each.cost}:
        yield Chart("Cost", "From the cheapest run to the dear ones.", costs, _PERCENTILES, False)
    trends = {
        at: [((group + 0.5) / len(each.trend), mean) for group, mean in enumerate(each.trend)]
        for at, each in enumerate(everyone)
    }
    across = {0.0: "first", 0.5: "arrivals", 1.0: "last"}
    yield Chart("Runs under way", "In a steady state, this is level.", trends, across, False)


def draw(parent: Element, chart: Chart) -> None:
    """Append the chart as a picture."""
    ticks, height_of = _scale(chart)
    svg = add(parent, "svg", viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=chart.title)

    def x(share: float) -> float:
        return round(_LEFT + share * (_RIGHT - _LEFT), 1)

    def y(value: float) -> float:
        return round(_BOTTOM - height_of(value) * (_BOTTOM - _TOP), 1)

    for tick in ticks:
        label = duration(tick) if chart.is_time else number(tick)
        add(svg, "path", "grid", d=f"M{_LEFT} {y(tick)}H{_RIGHT}")
        add(svg, "text", "tick", label, x=_LEFT - 6, y=y(tick) + 4, text_anchor="end")
    for share, label in chart.across.items():
        add(svg, "text", "tick", label, x=x(share), y=_BOTTOM + 16, text_anchor="middle")
    for position, points in chart.curves.items():
        line = " ".join(f"{x(share)},{y(value)}" for share, value in points)
        add(svg, "polyline", f"curve c{position}", points=line)


def _by_percentile(spread: Spread) -> list[tuple[float, float]]:
    """Without the greatest, which is one run's luck and would flatten the rest."""
    return [(rank / 100, value) for rank, value in enumerate(spread.percentiles[:100])]


def _scale(chart: Chart) -> tuple[Sequence[float], Callable[[float], float]]:
    """The ticks, and how far up a value lies. One overloaded curve must not hide the others."""
    peaks = [max(value for _, value in points) for points in chart.curves.values()]
    top = max(peaks) or 1.0
    if chart.is_time and top > _LOGARITHMIC_FROM * min(peaks) and top > _ROUND_TIMES[1]:
        bottom = max(min(v for points in chart.curves.values() for _, v in points), top / 1e5)
        low = max((each for each in _ROUND_TIMES if each <= bottom), default=_ROUND_TIMES[0])
        high = min((each for each in _ROUND_TIMES if each >= top), default=top)
        ticks = [each for each in _ROUND_TIMES if low <= each <= high]
        return ticks, lambda value: math.log(max(value, low) / low) / math.log(high / low)
    unit = next((each for each in _TIME_UNITS if top >= 4 * each), 1) if chart.is_time else 1
    power = unit * 10.0 ** math.floor(math.log10(top / unit / 5))
    step = next(power * each for each in (1, 2, 5, 10, 20) if power * each * 5 >= top)
    count = math.ceil(top / step)
    return [step * each for each in range(count + 1)], lambda value: value / (step * count)
