"""Figures as a reader would write them."""

import math

from greenroom._timeline import duration
from greenroom.simulation._whatif.report.figures import PathPart

_PERIODS = (("a second", 1), ("a minute", 60), ("an hour", 3600), ("a day", 86400))


def number(value: float) -> str:
    """Three significant digits, with no exponent and no trailing zeros."""
    if value == 0:
        return "0"
    decimals = min(12, max(0, 2 - math.floor(math.log10(abs(value)))))
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def seconds(value: float) -> str:
    """Up to ten minutes it is in seconds, which are easier to compare."""
    return f"{number(value)} s" if 1 <= value < 600 else duration(value)


def percent(share: float) -> str:
    """It never rounds to none or to all."""
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1 - 1e-9:
        return ">99.9%"
    return f"{100 * share:,.1f}".removesuffix(".0") + "%"


def rate(per_second: float) -> str:
    """In the shortest period that has at least one."""
    name, length = next((each for each in _PERIODS if per_second * each[1] >= 1), _PERIODS[-1])
    return f"{number(per_second * length)} {name}"


def title_of(kind: str, name: str) -> str:
    """What a queue is called."""
    return f"{kind} {name}" if kind in ("model", "tool") else name


def activity_of(part: PathPart) -> str:
    """What a part of the critical path is called."""
    title = title_of(part.kind, part.name) or "other waits"
    return {"queue": f"queue for {title}", "back-off": f"back-off of {title}"}.get(
        part.phase, title
    )
