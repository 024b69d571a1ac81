"""Validators for settings. Each raises a ValueError that names the setting and what it takes."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NoReturn, TypeAlias

from attrs import Attribute

from greenroom.kernel._values.messages import clean_text

Validator: TypeAlias = Callable[[Any, "Attribute[Any]", Any], None]


def refuse(owner: object, name: str, value: object, wanted: str) -> NoReturn:
    """Raise the error for one bad setting."""
    raise ValueError(f"{type(owner).__name__}({name}={repr(value)[:80]}): give {wanted}.")


def satisfies(test: Callable[[Any], bool], wanted: str) -> Validator:
    """A validator that describes what `test` accepts as `wanted`."""

    def check(owner: object, attribute: "Attribute[Any]", value: object) -> None:
        if not test(value):
            refuse(owner, attribute.name, value, wanted)

    return check


def whole(least: int = 0, most: int | None = None, *, optional: bool = False) -> Validator:
    """An int in a range, and never a bool."""
    top = 2**62 if most is None else most
    return satisfies(
        lambda value: optional if value is None else type(value) is int and least <= value <= top,
        _in_words("a whole number", least, most, optional),
    )


def number(least: float = 0, most: float | None = None, *, optional: bool = False) -> Validator:
    """A finite int or float in a range."""
    top = 1e12 if most is None else most
    return satisfies(
        lambda value: optional if value is None else is_number(value) and least <= value <= top,
        _in_words("a number", least, most, optional),
    )


def text(longest: int, *, blank: bool = False, optional: bool = False) -> Validator:
    """A str that can be stored."""

    def fits(value: object) -> bool:
        if not isinstance(value, str):
            return optional and value is None
        return len(value) <= longest and (blank or bool(value.strip())) and is_clean(value)

    return satisfies(fits, f"text of {0 if blank else 1} to {longest:,} characters")


def texts(most: int, longest: int) -> Validator:
    """A tuple of strings that are not blank. Use it with the converter `listed`."""

    def fits(values: object) -> bool:
        return (
            isinstance(values, tuple)
            and len(values) <= most
            and all(isinstance(v, str) and v.strip() and len(v) <= longest for v in values)
            and all(map(is_clean, values))
        )

    return satisfies(fits, f"a list of up to {most:,} texts, each of 1 to {longest:,} characters")


def instances(kind: type, most: int = 10_000) -> Validator:
    """A tuple of values of one class. Use it with the converter `listed`."""
    return satisfies(
        lambda values: (
            isinstance(values, tuple)
            and len(values) <= most
            and all(isinstance(value, kind) for value in values)
        ),
        f"a list of up to {most:,} {kind.__name__} values",
    )


def instance(kind: type, *, optional: bool = False) -> Validator:
    """A value of one class."""
    return satisfies(
        lambda value: isinstance(value, kind) or (optional and value is None),
        f"a {kind.__name__}{', or None' if optional else ''}",
    )


def one_of(*choices: str) -> Validator:
    """One of a few words."""
    return satisfies(lambda value: value in choices, "one of " + ", ".join(map(repr, choices)))


flag = satisfies(lambda value: isinstance(value, bool), "True or False")


def listed(values: Iterable[Any]) -> tuple[Any, ...]:
    """A tuple of a list. Anything else, such as a lone string, is left for the validator."""
    is_list = isinstance(values, Iterable) and not isinstance(values, str | bytes | dict)
    return tuple(values) if is_list else values  # type: ignore[return-value]


def is_number(value: object) -> bool:
    """Whether `value` is an int or a finite float."""
    return type(value) is int or (type(value) is float and math.isfinite(value))


def is_clean(value: str) -> bool:
    """Whether `value` is free of lone surrogates."""
    return value == clean_text(value)


def _in_words(kind: str, least: float, most: float | None, optional: bool) -> str:
    span = f"from {least:,} up" if most is None else f"from {least:,} to {most:,}"
    return f"{kind} {span}{', or None' if optional else ''}"
