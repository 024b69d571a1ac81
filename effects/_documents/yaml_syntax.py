"""YAML, as plain data.

Values are built from the parser's events, so no tag can make an object, and the limits hold before
the work is done. Scalars follow YAML 1.2: `no`, `on`, `12:30` and dates are text.
"""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from greenroom.effects._documents.limits import MAX_DEPTH, TOO_DEEP

if TYPE_CHECKING:
    from yaml import Event, ScalarEvent

_MAX_REPEATED = 1_000_000
_NULLS = ("", "~", "null", "Null", "NULL")
_BOOLEANS = {"true": True, "false": False}
_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_FLOAT = re.compile(r"[-+]?([0-9]{1,100}(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_PLAIN_TAGS = (None, "!", *(f"tag:yaml.org,2002:{name}" for name in ("str", "seq", "map")))


def parse_yaml(text: str, *, as_text: bool = False) -> Any:
    """The value of the one document in a text. Raises ValueError.

    With `as_text`, every scalar but a null stays as it was written.
    """
    import yaml

    events = yaml.parse(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    try:
        return _Builder(events, as_text).document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f"line {mark.line + 1}, column {mark.column + 1}" if mark else "it"
        raise ValueError(
            f"{place} is not valid YAML ({error.problem}). Indent with spaces, and put quotes "
            "around text that holds ': ' or starts with a symbol."
        ) from None
    except yaml.reader.ReaderError as error:
        raise ValueError(
            f"it holds a control character, at position {error.position}. Remove it."
        ) from None


class _Builder:
    """Makes values of events. `_size` counts values and characters, with aliases written out."""

    def __init__(self, events: Iterator["Event"], as_text: bool) -> None:
        self._events = events
        self._as_text = as_text
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0
        self._repeated = 0

    def document(self) -> Any:
        document = None
        for event in self._events:
            if _kind(event) == "DocumentStart":
                value = self._value(next(self._events), 0)
                if value is not None and document is not None:
                    raise _fault(event, "starts a second document. Keep one in each file.")
                document = document if value is None else value
        return document

    def _value(self, event: Any, depth: int) -> Any:
        if _kind(event) == "Alias":
            return self._repeat(event)
        if event.tag not in _PLAIN_TAGS:
            raise _fault(event, f"has the tag {event.tag[:80]!r}. Remove it, or quote the text.")
        size_before = self._size
        self._size += 1
        if _kind(event) == "Scalar":
            value = self._scalar(event)
        elif depth >= MAX_DEPTH:
            raise ValueError(TOO_DEEP)
        elif _kind(event) == "SequenceStart":
            value = [self._value(item, depth + 1) for item in self._until("SequenceEnd")]
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - size_before
        return value

    def _repeat(self, alias: Any) -> Any:
        if alias.anchor not in self._anchors:
            raise _fault(alias, "has an alias with no whole anchor before it. Quote a leading *.")
        value, size = self._anchors[alias.anchor]
        self._size += size
        self._repeated += size
        if self._repeated > _MAX_REPEATED:
            raise _fault(alias, f"makes aliases repeat over {_MAX_REPEATED:,} characters.")
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for event in self._until("MappingEnd"):
            if _kind(event) != "Scalar":
                raise _fault(event, "has a key that is not text. Quote text that starts with {.")
            key = event.value
            if key in own:
                raise _fault(event, f"has the key {key[:80]!r}, which is given twice. Remove one.")
            self._size += len(key)
            value = self._value(next(self._events), depth)
            if key != "<<":
                own[key] = value
                continue
            for table in value if isinstance(value, list) else [value]:
                if not isinstance(table, dict):
                    raise _fault(event, "merges what is not a mapping. Write `<<: *anchor`.")
                inherited = table | inherited
        return inherited | own

    def _scalar(self, event: "ScalarEvent") -> Any:
        text: str = event.value
        self._size += len(text)
        if event.style or event.tag:
            return text
        if text in _NULLS:
            return None
        if self._as_text:
            return text
        if _INTEGER.fullmatch(text):
            return int(text)
        return float(text) if _FLOAT.fullmatch(text) else _BOOLEANS.get(text.lower(), text)

    def _until(self, end: str) -> Iterator[Any]:
        while _kind(event := next(self._events)) != end:
            yield event


def _kind(event: "Event") -> str:
    return type(event).__name__.removesuffix("Event")


def _fault(event: Any, predicate: str) -> ValueError:
    return ValueError(f"line {event.start_mark.line + 1} {predicate}")
