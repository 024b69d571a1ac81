"""The checks on the numbers of a study."""

import math

_LARGEST = 1e9


def checked_amount(name: str, value: object) -> float:
    """Seconds or tokens. Raises ValueError."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= _LARGEST:
        raise ValueError(f"{name}={value!r}: give a number from 0 up to a billion.")
    return float(value)


def check_chance(name: str, value: object) -> None:
    """Raise ValueError unless it is a probability, or left out."""
    if value is not None and (
        isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1
    ):
        raise ValueError(f"{name}={value!r}: give a number from 0 to 1, such as 0.02 for 2%.")


def check_limit(name: str, value: object) -> None:
    """Raise ValueError unless it is a count, no limit, or left out."""
    if value not in (None, math.inf) and (type(value) is not int or value < 1):
        raise ValueError(f"{name}={value!r}: give a whole number from 1 up, or math.inf.")
