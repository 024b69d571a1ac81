"""Quantities that vary from call to call."""

import math
from collections.abc import Callable, Iterable
from statistics import NormalDist
from typing import Self

from attrs import frozen

from greenroom.simulation._whatif.given.numbers import checked_amount

_NORMAL = NormalDist()


@frozen(eq=False, repr=False)
class Distribution:
    """Seconds or tokens that vary. Make one with a class method; a plain number is a constant."""

    _description: str
    # By quantile, so that a call that is slow in one configuration is slow in all of them.
    _quantile: Callable[[float], float]

    @classmethod
    def uniform(cls, low: float, high: float) -> Self:
        """Anything from `low` to `high`, all alike."""
        if checked_amount("low", low) > checked_amount("high", high):
            raise ValueError(f"low={low!r} is above high={high!r}. Swap them.")
        return cls(f"uniform({low}, {high})", lambda share: low + share * (high - low))

    @classmethod
    def exponential(cls, mean: float) -> Self:
        """The one that queueing theory assumes."""
        checked_amount("mean", mean)
        return cls(f"exponential({mean})", lambda share: -mean * math.log1p(-share))

    @classmethod
    def lognormal(cls, *, median: float, p95: float) -> Self:
        """A long tail, from two figures that a dashboard shows."""
        if not 0 < checked_amount("median", median) <= checked_amount("p95", p95):
            raise ValueError(
                f"median={median!r}, p95={p95!r}: give a median above 0, and a p95 no lower."
            )
        sigma = math.log(p95 / median) / _NORMAL.inv_cdf(0.95)
        return cls(
            f"lognormal(median={median}, p95={p95})",
            lambda share: median * math.exp(sigma * _NORMAL.inv_cdf(share)),
        )

    @classmethod
    def empirical(cls, samples: Iterable[float]) -> Self:
        """One of these measurements, each as likely as another."""
        if not isinstance(samples, Iterable):
            raise TypeError("Give a list of measurements, as in empirical([0.8, 1.1, 4.0]).")
        ranked = sorted(checked_amount("sample", each) for each in samples)
        if not ranked:
            raise ValueError("There are no samples. Give at least one measurement.")
        return cls(
            f"empirical(<{len(ranked)} samples>)", lambda share: ranked[int(share * len(ranked))]
        )

    def __repr__(self) -> str:
        return f"Distribution.{self._description}"


def check_quantity(name: str, value: object) -> None:
    """Raise ValueError unless it is a number, a distribution, or left out."""
    if isinstance(value, int | float):
        checked_amount(name, value)
    elif not isinstance(value, Distribution | None):
        raise ValueError(
            f"{name}={value!r}: give a number, or one such as "
            "Distribution.lognormal(median=1, p95=4)."
        )


def drawn(quantity: float | Distribution | None, luck: float) -> float:
    """The value at a quantile between 0 and 1. What was left out is 0."""
    return quantity._quantile(luck) if isinstance(quantity, Distribution) else quantity or 0.0
