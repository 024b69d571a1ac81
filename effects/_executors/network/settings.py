"""Checks on the settings that the HTTP client and the browser have in common."""

from collections.abc import Iterable, Sequence

from greenroom.effects._seconds import checked_seconds


def checked_timeout(timeout: float) -> float:
    """`timeout`, if it is a number of seconds. Raises ValueError."""
    if not checked_seconds("timeout", timeout):
        raise ValueError(f"timeout={timeout!r}: give a number of seconds above 0.")
    return timeout


def checked_count(name: str, count: int, *, most: int) -> int:
    """`count`, if it is from 1 to `most`. Raises ValueError."""
    if type(count) is not int or not 1 <= count <= most:
        raise ValueError(f"{name}={count!r}: give a whole number from 1 to {most:,}.")
    return count


def checked_ask_before(chosen: Iterable[str], known: Sequence[str]) -> frozenset[str]:
    """`chosen`, if each is `known`. A misspelt one would never ask. Raises ValueError."""
    listed = tuple(chosen) if isinstance(chosen, Iterable) else (chosen,)
    if not all(each in known for each in listed):
        raise ValueError(f"ask_before={chosen!r}: give a list of some of {', '.join(known)}.")
    return frozenset(listed)
