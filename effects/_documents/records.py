"""Makes checked values of what a document holds."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

T = TypeVar("T")

# As `checks.refuse` words it.
_REFUSAL = re.compile(r"\w+\((\w+)=(.*)\): give (.*)", re.DOTALL)


def build(
    kind: Callable[..., T], fields: Mapping[str, Any], *, place_of: Callable[[str], str]
) -> T:
    """`kind(**fields)`. A field that it refuses is named by its place in the document."""
    try:
        return kind(**fields)
    except ValueError as error:
        if refusal := _REFUSAL.fullmatch(str(error)):
            name, value, wanted = refusal.groups()
            if "number" in wanted and re.fullmatch(r"'-?[0-9.]+'", value):
                wanted += " Write it without quotes."
            raise ValueError(f"{place_of(name)} is {value}. Give {wanted}") from None
        raise
