"""Checks on the options that executors have in common. Each raises ValueError, quoting no key."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_HEADER_VALUE = re.compile(r"[\t -~]*")


def checked_ask_before(chosen: Iterable[str], known: Sequence[str]) -> frozenset[str]:
    """`chosen`, if each is `known`. A misspelt one would never ask."""
    listed = tuple(chosen) if isinstance(chosen, Iterable) else (chosen,)
    if not all(each in known for each in listed):
        raise ValueError(f"ask_before={chosen!r}: give a list of some of {', '.join(known)}.")
    return frozenset(listed)


def checked_env(env: Mapping[str, str]) -> dict[str, str]:
    """A copy of some variables, if a program can be given them."""

    def is_name(name: str) -> bool:
        return bool(name) and "=" not in name and _suits_a_program(name)

    return _checked_table("env", env, is_name, _suits_a_program, "a NUL or half a surrogate pair")


def sendable_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """A copy of some headers, if HTTP can carry them."""
    culprit = "a line break, or anything but plain ASCII"
    table = _checked_table(
        "headers", headers, _HEADER_NAME.fullmatch, _HEADER_VALUE.fullmatch, culprit
    )
    return {name: value.strip() for name, value in table.items()}


def _checked_table(
    option: str,
    table: Mapping[str, str],
    is_name: Callable[[str], object],
    is_value: Callable[[str], object],
    culprit: str,
) -> dict[str, str]:
    if not isinstance(table, Mapping):
        raise ValueError(f'{option} must be a mapping, as in {{"name": "value"}}.')
    for name, value in table.items():
        # A bad name is not quoted either: it is often a whole line, value and all.
        if not isinstance(name, str) or not is_name(name):
            raise ValueError(f"{option} has a name that is not valid. Give each value by itself.")
        if not isinstance(value, str):
            found = type(value).__name__
            raise ValueError(f"{option}[{name!r}] must be a string, not {found}. Is it unset?")
        if not is_value(value):
            raise ValueError(f"{option}[{name!r}] cannot be sent. Look for {culprit}.")
    return dict(table)


def _suits_a_program(text: str) -> bool:
    try:
        return b"\0" not in os.fsencode(text)
    except UnicodeEncodeError:
        return False
