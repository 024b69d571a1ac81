"""Quantities on named axes, such as `{"credits": 2}`. They are not money."""

import math
import re
from collections.abc import Iterator, Mapping

TOKEN = re.compile(r"[a-z][a-z0-9_]*([.-][a-z0-9_]+)*")
"""The form of an axis, and of a capability."""

MAX_TOKEN_CHARACTERS = 160

# Rounding lets three times 0.1 fit a limit of 0.3.
_DECIMALS = 12


class Amounts(Mapping[str, float]):
    """An immutable mapping from axes to finite amounts from 0 up, in the order of their names."""

    __slots__ = ("_by_axis",)

    def __init__(self, amounts: Mapping[str, float] | None = None) -> None:
        """Raises ValueError for a bad axis or amount."""
        if not isinstance(amounts, Mapping | None):
            raise ValueError(f'{amounts!r}: give amounts by axis, as in {{"credits": 2}}.')
        for axis, amount in (amounts or {}).items():
            _check(axis, amount)
        self._by_axis = dict(sorted((amounts or {}).items()))

    def __add__(self, other: "Amounts") -> "Amounts":
        return self._combined(other, 1) if other._by_axis else self

    def __sub__(self, other: "Amounts") -> "Amounts":
        return self._combined(other, -1) if other._by_axis else self

    def _combined(self, other: "Amounts", sign: int) -> "Amounts":
        totals = dict(self._by_axis)
        for axis, amount in other.items():
            totals[axis] = round(totals.get(axis, 0) + sign * amount, _DECIMALS)
        return Amounts({axis: total for axis, total in totals.items() if total > 0})

    def axis_over(self, limits: "Amounts") -> str | None:
        """The first axis that is above its limit. One that `limits` leaves out has the limit 0."""
        return next((axis for axis, amount in self.items() if amount > limits.get(axis, 0)), None)

    def __getitem__(self, axis: str) -> float:
        return self._by_axis[axis]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_axis)

    def __len__(self) -> int:
        return len(self._by_axis)

    def __hash__(self) -> int:
        return hash(tuple(self._by_axis.items()))

    def __repr__(self) -> str:
        return repr(self._by_axis)


def is_token(value: object) -> bool:
    """Whether `value` can name an axis or a capability."""
    return (
        isinstance(value, str)
        and len(value) <= MAX_TOKEN_CHARACTERS
        and TOKEN.fullmatch(value) is not None
    )


def _check(axis: object, amount: object) -> None:
    if not is_token(axis):
        raise ValueError(f"{axis!r} cannot name an axis: use lower case, as in 'api_calls'.")
    is_number = isinstance(amount, int | float) and not isinstance(amount, bool)
    if not (is_number and 0 <= amount < 2**63 and math.isfinite(amount)):  # type: ignore[operator, arg-type]
        raise ValueError(f"{axis}={amount!r}: give a finite number from 0 up.")


NOTHING = Amounts()
