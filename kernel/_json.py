"""The stored form of values, for hosts and stores that keep them."""

from typing import Any, TypeVar, overload

T = TypeVar("T")


def to_json(value: object, declared: object) -> str:
    """`value` as JSON that every later release reads.

    `declared` is the type that it will be read as: its class, or a union such as `Event`.
    """
    from greenroom.kernel._codec import encode

    return encode(value, declared).decode()


@overload
def from_json(text: str | bytes, declared: type[T]) -> T: ...
@overload
def from_json(text: str | bytes, declared: object) -> Any: ...
def from_json(text: str | bytes, declared: Any) -> Any:
    """What `to_json` was given. Raises ValueError if `text` is no value of that type."""
    from greenroom.kernel._codec import decode

    return decode(text, declared)
