"""The checks on every count and switch that a user gives. Each raises ValueError."""

_LARGEST = 2**62


def checked_count(option: str, count: int, *, least: int = 1, most: int = _LARGEST) -> int:
    """`count`, if it is a whole number from `least` to `most`. A bool is none."""
    if type(count) is not int or not least <= count <= most:
        end = "up" if most == _LARGEST else f"to {most:,}"
        raise ValueError(f"{option}={count!r}: give a whole number from {least:,} {end}.")
    return count


def checked_switch(option: str, value: bool) -> bool:
    """`value`, if it is a bool. The string "false" must not grant anything."""
    if not isinstance(value, bool):
        raise ValueError(f"{option}={value!r}: give True or False.")
    return value
