"""Checks on the numbers that callers give."""


def check_count(name: str, value: object, *, least: int) -> None:
    """Raise ValueError unless `value` is a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise ValueError(f"{name}={value!r}: give a whole number, {least} or more.")


def check_seconds(name: str, value: object) -> None:
    """Raise ValueError unless `value` is a duration. Infinity is one; NaN is not."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not value >= 0:
        raise ValueError(f"{name}={value!r}: give a number of seconds, 0 or more.")
