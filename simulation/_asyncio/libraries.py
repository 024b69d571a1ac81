"""Which library each part of a simulated program runs on."""

import gc
from collections.abc import Callable
from typing import Literal, Self, TypeAlias, TypeVar

from attrs import evolve, frozen

from greenroom.effects._bridge.libraries import Library, checked_library
from greenroom.simulation._errors import SimulationError

T = TypeVar("T")

Part: TypeAlias = Literal["scenario", "models", "tools"]
"""`tools` stands for hooks and callbacks too. The other two are only the test's own code."""


class UsesAsyncio(SimulationError):
    """A part that was started on trio has turned out to be written for asyncio."""

    def __init__(self, part: Part) -> None:
        super().__init__(part)
        self.part = part


@frozen
class Libraries:
    """Every part that is not `on_asyncio` is on trio, and is watched there if it `detects`."""

    on_asyncio: frozenset[Part] = frozenset()
    detects: bool = True

    @classmethod
    def from_option(cls, runs_on: Library | None) -> Self:
        """Raises ValueError unless `runs_on` is a library or None."""
        library = checked_library(runs_on)
        return cls(frozenset({"tools"} if library == "asyncio" else ()), library != "trio")

    @property
    def option(self) -> Library | None:
        """The `runs_on` of a replay, which may end before it would have found that out."""
        return None if self.is_unsure_of("tools") else self.of("tools")

    def of(self, part: Part) -> Library:
        """Where that part runs, unless it is marked."""
        return "asyncio" if part in self.on_asyncio else "trio"

    def is_unsure_of(self, part: Part) -> bool:
        """Whether that part may yet have to move."""
        return self.detects and part not in self.on_asyncio

    def moving(self, part: Part) -> Self:
        """With this part on asyncio. Tools follow a scenario, as they follow a real caller."""
        followers: set[Part] = {"tools"} if part == "scenario" else set()
        return evolve(self, on_asyncio=self.on_asyncio | {part} | followers)


def until_settled(attempt: Callable[[Libraries], T], libraries: Libraries) -> T:
    """Begin again each time that a part has to move, which is at most three times."""
    __tracebackhide__ = True
    while True:
        try:
            return attempt(libraries)
        except UsesAsyncio as found:
            libraries = libraries.moving(found.part)
        gc.collect(1)  # Or its futures would complain, in the next attempt, that nobody read them.
