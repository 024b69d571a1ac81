"""Shapes that stand for other shapes."""

from collections.abc import Sequence
from typing import Any

from attrs import frozen

from greenroom.effects._tools.faults import Mismatch, mismatch
from greenroom.effects._tools.shapes.shape import Attempts, Definitions, Schema, Shape


@frozen
class Either:
    """A union. The first option that fits wins."""

    options: Sequence[Shape]
    nullable: bool

    def load(self, value: Any, attempts: Attempts) -> Any:
        if value is None and self.nullable:
            return None
        if isinstance(value, dict | list):
            # Were nothing remembered, a recursive union would double the work at every level.
            key = (id(self), id(value))
            if key not in attempts:
                attempts[key] = self._attempt(value, attempts)
            outcome = attempts[key]
        else:
            outcome = self._attempt(value, attempts)
        if isinstance(outcome, Mismatch):
            raise Mismatch(outcome.faults)
        return outcome

    def check(self, value: Any) -> None:
        if value is None and self.nullable:
            return None
        misses = []
        for option in self.options:
            try:
                return option.check(value)
            except Mismatch as error:
                misses.append(Mismatch(error.faults))
        raise _nearest(misses)

    def schema(self, definitions: Definitions) -> Schema:
        options = [option.schema(definitions) for option in self.options]
        return {"anyOf": [*options, {"type": "null"}] if self.nullable else options}

    def _attempt(self, value: Any, attempts: Attempts) -> Any:
        """The loaded value, or the Mismatch to report."""
        misses = []
        for option in self.options:
            try:
                return option.load(value, attempts)
            except Mismatch as error:
                # A copy, since the original's traceback would make a cycle with this frame.
                misses.append(Mismatch(error.faults))
        return _nearest(misses)


def _nearest(misses: Sequence[Mismatch]) -> Mismatch:
    """The faults of the option that was most likely meant."""
    # A fault further in shows that the value was at least the right kind of container.
    if entered := [miss for miss in misses if miss.faults[0].path]:
        return min(entered, key=lambda miss: len(miss.faults))
    return mismatch("; or ".join(dict.fromkeys(miss.faults[0].message for miss in misses)))


@frozen
class Refined:
    """A shape with what `Annotated` adds: `notes` for its schema, and a `constraint` to pass."""

    shape: Shape
    constraint: Shape
    notes: Schema

    def load(self, value: Any, attempts: Attempts) -> Any:
        self.constraint.load(value, attempts)
        return self.shape.load(value, attempts)

    def check(self, value: Any) -> None:
        self.shape.check(value)
        self.constraint.check(value)

    def schema(self, definitions: Definitions) -> Schema:
        schema = self.constraint.schema(definitions) | self.shape.schema(definitions)
        return schema | self.notes


class Recursive:
    """A shape that contains itself. Its `target` is set once that has been compiled."""

    target: Shape

    def __init__(self, name: str) -> None:
        self._name = name

    def load(self, value: Any, attempts: Attempts) -> Any:
        return self.target.load(value, attempts)

    def check(self, value: Any) -> None:
        self.target.check(value)

    def schema(self, definitions: Definitions) -> Schema:
        return definitions.refer(self, self._name, lambda: self.target.schema(definitions))
