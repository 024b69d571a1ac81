"""What every shape can do."""

from collections.abc import Callable
from itertools import count
from typing import Any, Protocol, TypeAlias

Schema: TypeAlias = dict[str, Any]

Attempts: TypeAlias = dict[tuple[int, int], Any]
"""What each union made of each container during one load, by the ids of the two."""


class Definitions:
    """The `$defs` of one schema."""

    def __init__(self) -> None:
        self.schemas: dict[str, Schema] = {}
        self._names: dict[object, str] = {}

    def refer(self, owner: object, name: str, build: Callable[[], Schema]) -> Schema:
        """A reference to the definition of `owner`, which is built the first time."""
        if owner not in self._names:
            while name in self.schemas:
                name += "_"
            # Taken before it is built, since it refers to itself.
            self._names[owner] = name
            self.schemas[name] = {}
            self.schemas[name] = build()
        return {"$ref": f"#/$defs/{self._names[owner]}"}

    def adopt(self, generate: Callable[[str], Schema]) -> Schema:
        """Take over the definitions in a library's schema, and return the rest of it.

        `generate` is given a suffix for the names in its references, which settles any clash.
        """
        for attempt in count(1):
            suffix = f"_{attempt}" if attempt > 1 else ""
            schema = generate(suffix)
            offered = {name + suffix: body for name, body in schema.pop("$defs", {}).items()}
            if all(self.schemas.get(name, body) == body for name, body in offered.items()):
                break
        self.schemas.update(offered)
        return schema


class Shape(Protocol):
    """The values that an annotation allows."""

    def load(self, value: Any, attempts: Attempts) -> Any:
        """The Python value that this decoded JSON stands for. Raises Mismatch."""

    def check(self, value: Any) -> None:
        """Raise Mismatch unless this Python value is one of those allowed."""

    def schema(self, definitions: Definitions) -> Schema:
        """The JSON Schema of what `load` accepts."""
