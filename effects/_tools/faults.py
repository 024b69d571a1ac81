"""What is wrong with a value, and where."""

from collections.abc import Sequence

from attrs import frozen

from greenroom.effects._errors import GreenroomError
from greenroom.effects._failures import contain
from greenroom.effects._tools.errors import disclose

# A check gives up once it has found more than this.
MAX_FAULTS = 100

_LONGEST_KEY_SHOWN = 80

_JSON_NAMES = {dict: "object", list: "array", type(None): "null"}


@frozen
class Fault:
    """One thing that is wrong. `path` leads to it from the value checked, as in `.items[0]`."""

    message: str
    path: str = ""

    def under(self, key: str | int) -> "Fault":
        """The same fault, seen from the container that holds the value at `key`."""
        if isinstance(key, int):
            step = f"[{key}]"
        elif len(key) > _LONGEST_KEY_SHOWN:
            # Redaction would not know the beginning of a secret.
            step = f"[a key of {len(key)} characters]"
        else:
            step = f".{key}" if key.isidentifier() else f"[{key!r}]"
        return Fault(self.message, step + self.path)


class Mismatch(GreenroomError):
    """A value is not what it should be. The text has a line for each of its `faults`."""

    def __init__(self, faults: Sequence[Fault]) -> None:
        super().__init__(faults)
        self.faults = faults

    def __str__(self) -> str:
        lines = [f"${fault.path}: {fault.message}" for fault in self.faults[:MAX_FAULTS]]
        if len(self.faults) > MAX_FAULTS:
            lines.append(f"There are more faults than these {MAX_FAULTS}.")
        return "\n".join(lines)

    def under(self, key: str | int) -> list[Fault]:
        """The faults, seen from the container that holds the value at `key`."""
        return [fault.under(key) for fault in self.faults[: MAX_FAULTS + 1]]


class InvalidArguments(Mismatch):
    """A tool's arguments were refused. The text lists each fault with its path."""


def mismatch(message: str) -> Mismatch:
    """A single fault, in the value as a whole."""
    return Mismatch([Fault(message)])


def wrong_type(expected: str, value: object) -> Mismatch:
    """The fault of a value of another type, in the words that msgspec uses."""
    found = _JSON_NAMES.get(type(value), type(value).__name__)
    return mismatch(f"Expected `{expected}`, got `{found}`")


def rejection(error: BaseException) -> Mismatch:
    """The fault of a value whose own validator raised. Re-raises what `contain` does."""
    error = contain(error)
    # These two are how validators object. attrs adds more arguments after the message.
    if isinstance(error, ValueError | TypeError) and error.args and isinstance(error.args[0], str):
        return mismatch(error.args[0])
    return mismatch(disclose(error, "Validation"))
