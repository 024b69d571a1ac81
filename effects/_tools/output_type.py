"""The type of a run's answer."""

import re
from typing import Any

from greenroom.effects._tools.faults import Mismatch
from greenroom.effects._tools.reading import read_value
from greenroom.effects._tools.scopes import Scope
from greenroom.effects._tools.shapes.compiler import Compiler
from greenroom.effects._tools.signature import schema_json

_OPENING_FENCE = re.compile(r"^[ \t]*```[a-zA-Z]*\s", re.MULTILINE)


class OutputType:
    """Tells a model what to write, and reads what it wrote."""

    def __init__(self, annotation: Any) -> None:
        """Raises TypeError if JSON cannot hold such a value."""
        try:
            scope = Scope(annotation if isinstance(annotation, type) else OutputType)
            self._shape = Compiler(scope).shape(scope.resolve(annotation))
            self.schema_json = schema_json(self._shape)
        except TypeError as error:
            raise TypeError(f"output_type={annotation!r} cannot be used: {error}.") from None

    def added_to(self, instructions: str) -> str:
        """An agent's instructions, and then what its answer must be."""
        demand = (
            "Your final reply must be only JSON, with no other text, that fits this JSON Schema:\n"
            + self.schema_json
        )
        return f"{instructions}\n\n{demand}" if instructions else demand

    def read(self, text: str) -> Any:
        """The value in a reply, which may have put it in a code fence. Raises Mismatch."""
        try:
            value = read_value(text)
        except Mismatch:
            # Up to the last fence, since the value's own strings may hold others.
            opening, closing = _OPENING_FENCE.search(text), text.rfind("```")
            if opening is None or closing < opening.end():
                raise
            value = read_value(text[opening.end() : closing])
        return self._shape.load(value, {})

    def objection_to(self, text: str) -> str | None:
        """What to tell the model if `text` holds no such value."""
        try:
            self.read(text)
        except Mismatch as error:
            return f"The reply does not fit the JSON Schema. Write it again, as JSON only.\n{error}"
        return None
