"""The root of Greenroom's exceptions."""

from typing import Any


class GreenroomError(Exception):
    """The base of every error that is Greenroom's own."""

    def __reduce__(self) -> tuple[Any, ...]:
        # By default a copy is made by passing the message to `__init__`, which may not take one.
        return _without_init, (type(self), self.args), vars(self)


def _without_init(kind: type[GreenroomError], args: tuple[Any, ...]) -> GreenroomError:
    return kind.__new__(kind, *args)
