"""One table of a policy file, in which no key is passed over."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, Generic, TypeVar

from attrs import NOTHING, fields_dict

from greenroom.effects._documents.records import build

T = TypeVar("T")


class Table(Generic[T]):
    """The `values` for the fields of an attrs class. `spellings` gives other keys their fields."""

    def __init__(
        self, kind: type[T], members: object, place: str, spellings: Mapping[str, str]
    ) -> None:
        self._kind = kind
        self._place = place
        self._fields = fields_dict(kind)  # type: ignore[arg-type]
        self._keys: dict[str, str] = {}
        self.values: dict[str, Any] = {}
        if not isinstance(members, dict):
            keys = ", ".join(self._fields)
            raise ValueError(f"{place or 'it'} must be a table, with keys from: {keys}.")
        known = {name: name for name in self._fields} | dict(spellings)
        for key, value in members.items():
            if key not in known:
                advice = did_you_mean(key, known) or f"Use one of: {', '.join(self._fields)}."
                raise self.fault(key, f"is not known. {advice}")
            if self._keys.setdefault(known[key], key) != key:
                raise self.fault(known[key], f"is given again as {key}. Remove one.")
            self.values[known[key]] = value

    def place_of(self, name: str) -> str:
        """The path to a field, with the key that the file has for it."""
        key = self._keys.get(name, name)
        shown = key if key.isidentifier() and len(key) <= 80 else repr(key[:80])
        return f"{self._place}.{shown}" if self._place else shown

    def key_of(self, name: str) -> str | None:
        """How the file spells a field, if it has it."""
        return self._keys.get(name)

    def fault(self, name: str, predicate: str) -> ValueError:
        """The error for one field."""
        return ValueError(f"{self.place_of(name)} {predicate}")

    def check_choice(self, name: str, choices: Iterable[str]) -> None:
        """Refuse a word that is not one of `choices`."""
        words = list(choices)
        if name in self.values and (value := self.values[name]) not in words:
            advice = did_you_mean(str(value), words) or f"Give one of: {', '.join(words)}."
            raise self.fault(name, f"is {repr(value)[:80]}. {advice}")

    def build(self) -> T:
        """The value. Raises ValueError."""
        for name, field in self._fields.items():
            if field.default is NOTHING and name not in self.values:
                raise self.fault(name, "is missing. Add it.")
        return build(self._kind, self.values, place_of=self.place_of)


def did_you_mean(word: str, known: Iterable[str]) -> str | None:
    """A question that names the nearest known word, if one is near."""
    alike = get_close_matches(word[:80].lower(), list(known), n=1, cutoff=0.5)
    return f"Did you mean {alike[0]!r}?" if alike else None
