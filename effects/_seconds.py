"""The checks on every duration that a user gives."""

# Beyond a century, a time in milliseconds is surely a mistake, and may not fit a store.
_LONGEST = 100 * 365 * 24 * 3600


def checked_seconds(name: str, value: float | None) -> float | None:
    """`value`, if it is None or a usable number of seconds. Raises ValueError."""
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= _LONGEST:
        raise ValueError(
            f"{name}={value!r}: give a number of seconds from 0 up to a century, "
            "or None for no limit."
        )
    return value


def checked_timeout(option: str, seconds: float) -> float:
    """`seconds`, if it is a limit. Unlike most durations, it may be neither 0 nor None."""
    try:
        if checked_seconds(option, seconds):
            return seconds
    except ValueError:
        pass  # Its text would offer None.
    raise ValueError(f"{option}={seconds!r}: give a number of seconds above 0, up to a century.")
