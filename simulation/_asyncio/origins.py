"""Where asyncio's tasks come from. Unlike trio's, they are in no tree that would tell."""

import asyncio
from contextvars import ContextVar
from typing import Any, TypeAlias

import trio
from attrs import define, frozen

AnyTask: TypeAlias = trio.lowlevel.Task | asyncio.Task[Any]


@define(eq=False)
class Life:
    """One life of a simulated process. What was started in it stops dead once it is `frozen`."""

    frozen: bool = False


current_life: ContextVar[Life | None] = ContextVar("current_life", default=None)
"""None in the scenario, which stands for the world outside and survives a crash."""


@frozen
class Origin:
    """The task that started a task, and the life in which it did."""

    starter: AnyTask | None = None
    life: Life | None = None

    @property
    def is_frozen(self) -> bool:
        """Whether that life has ended in a crash."""
        return self.life is not None and self.life.frozen
