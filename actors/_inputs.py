"""Checks on what callers give the runtime. Each refuses before anything is stored."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from greenroom.kernel import Image
from greenroom.kernel._values.messages import clean_text

_MAX_TEXT_CHARACTERS = 16 * 1024 * 1024
_MAX_LABEL_CHARACTERS = 256
_MAX_JSON_CHARACTERS = 1024 * 1024
_MAX_JSON_DEPTH = 64
_MAX_IMAGES = 100
_MAX_IMAGE_CHARACTERS = 64 * 1024 * 1024


def checked_text(name: str, text: object) -> str:
    """A prompt or the like, in a form that can be stored."""
    if not isinstance(text, str):
        raise TypeError(f"{name} must be a str, not {type(text).__name__}.")
    if len(text) > _MAX_TEXT_CHARACTERS:
        raise ValueError(
            f"{name} has {len(text):,} characters, and the limit is {_MAX_TEXT_CHARACTERS:,}. "
            "Let a tool read large content in parts."
        )
    return clean_text(text)


def checked_label(name: str, label: str) -> str:
    """An id, a key or a name."""
    if not isinstance(label, str):
        found = "None" if label is None else f"{type(label).__name__}; use str(...)"
        raise TypeError(f"{name} must be a str, not {found}.")
    if not 0 < len(label) <= _MAX_LABEL_CHARACTERS or not label.isprintable():
        raise ValueError(
            f"{name}={label[:40]!r}: give 1 to {_MAX_LABEL_CHARACTERS} printable characters."
        )
    return label


def optional_label(name: str, label: str | None) -> str | None:
    """As `checked_label`, for one that may be left out."""
    return None if label is None else checked_label(name, label)


def check_option_names(options: Mapping[str, object], declared: type) -> None:
    """Refuse a keyword that the TypedDict `declared` does not have."""
    if unknown := options.keys() - declared.__annotations__.keys():
        known = ", ".join(declared.__annotations__)
        raise TypeError(f"There is no option {min(unknown)!r}. The options are: {known}.")


def checked_cursor(after: int) -> int:
    """The `after=` of a stream of events."""
    if type(after) is not int or not 0 <= after < 2**63:
        raise ValueError(f"after={after!r}: give the id of an event, or 0 for all of them.")
    return after


def checked_images(images: Iterable[Image]) -> tuple[Image, ...]:
    """The pictures of one message."""
    listed = tuple(images) if isinstance(images, Iterable) else (None,)
    if not all(isinstance(image, Image) and (image.base64 or image.url) for image in listed):
        raise TypeError("images must be a list, as in images=[Image.from_bytes(data)].")
    if len(listed) > _MAX_IMAGES or sum(len(i.base64) for i in listed) > _MAX_IMAGE_CHARACTERS:
        raise ValueError(f"A message has at most {_MAX_IMAGES} images, of 48 MiB in all.")
    return listed


def json_object(name: str, value: object) -> str:
    """A mapping as JSON that reads back the same."""
    if not isinstance(value, Mapping):
        raise TypeError(f"{name} must be a dict, not {type(value).__name__}.")
    _check_shape(name, value, _MAX_JSON_DEPTH)
    try:
        text = json.dumps(dict(value), ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} must hold JSON values only: {error}.") from None
    if len(text) > _MAX_JSON_CHARACTERS:
        raise ValueError(f"{name} is over {_MAX_JSON_CHARACTERS:,} characters as JSON.")
    return clean_text(text)


def _check_shape(name: str, value: Any, levels_left: int) -> None:
    if not isinstance(value, Mapping | list | tuple):
        return
    if levels_left == 0:
        raise ValueError(f"{name} is nested more than {_MAX_JSON_DEPTH} deep, or holds itself.")
    if isinstance(value, Mapping) and not all(isinstance(key, str) for key in value):
        raise TypeError(f"{name} must hold JSON values only: every key must be a str.")
    for member in value.values() if isinstance(value, Mapping) else value:
        _check_shape(name, member, levels_left - 1)
