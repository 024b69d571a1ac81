"""What is to become of each path."""

import os
from typing import Self

from attrs import frozen

from greenroom.effects._executors.files.paths import Parts


@frozen
class Original:
    """A file as it was found. Its `data` is None if it is too large to hold."""

    parts: Parts
    status: os.stat_result
    data: bytes | None


@frozen
class Draft:
    """A file as it is to be. It has the mode of its `source`, and its bytes if `data` is None."""

    source: Original | None
    data: bytes | None


@frozen
class Edit:
    """What one path holds `before` and `after`, where None is no file."""

    parts: Parts
    before: Original | None
    after: Draft | None

    @classmethod
    def leaving(cls, parts: Parts, before: Original | None) -> Self:
        """The edit that leaves a path as it is."""
        return cls(parts, before, Draft(before, before.data) if before else None)

    @property
    def path(self) -> str:
        """From the root."""
        return "/".join(self.parts)

    @property
    def changes_nothing(self) -> bool:
        """Whether the path can be left alone."""
        return self == self.leaving(self.parts, self.before)
