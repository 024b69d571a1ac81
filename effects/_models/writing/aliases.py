"""Names and ids in the narrow forms that providers accept."""

import re
from hashlib import sha256

from greenroom.kernel import History, ToolCall

_WIRE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
_ALIAS_ENDING = re.compile(r"_[0-9a-f]{12}\Z")
_WIRE_ID = re.compile(r"[!-~]{1,40}")


def digest(text: str, length: int) -> str:
    """`length` hexadecimal digits that stand for `text`."""
    return sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:length]


def wire_name(name: str) -> str:
    """A tool's name on the wire. It depends on no other tool, so it never changes."""
    # A name that looks like an alias gets one too, or it could be some other name's.
    if _WIRE_NAME.fullmatch(name) and not _ALIAS_ENDING.search(name):
        return name
    stem = re.sub(r"[^A-Za-z0-9_-]", "_", name[:50])
    if not _WIRE_NAME.match(stem):
        stem = f"_{stem}"
    return f"{stem}_{digest(name, 12)}"


class CallIds:
    """The ids of one conversation's calls on the wire, where no two may be the same."""

    def __init__(self) -> None:
        self._owners: dict[str, tuple[int, int]] = {}
        self._by_kernel_id: dict[str, str] = {}

    @staticmethod
    def of(history: History) -> "CallIds":
        """The one instance that all views of this conversation share. It must not be empty."""
        ids = next(history.derive(_kept_with_first_message))
        assert ids is not None
        return ids

    def assign(self, call: ToolCall, place: tuple[int, int]) -> str:
        """The provider's id if it is usable and free, else the kernel's, else a made-up one.

        `place` is the position of the message and of the call in it. Asking again gives the same.
        """
        for wire_id in (call.provider_id, call.id):
            if _WIRE_ID.fullmatch(wire_id) and self._owners.setdefault(wire_id, place) == place:
                break
        else:
            wire_id = f"call_{digest(f'{place} {call.id} {call.provider_id}', 24)}"
            self._owners[wire_id] = place
        self._by_kernel_id[call.id] = wire_id
        return wire_id

    def look_up(self, kernel_id: str) -> str:
        """The id that was assigned to a call, for its result to name."""
        return self._by_kernel_id.get(kernel_id, kernel_id)


def _kept_with_first_message(_: History, position: int) -> CallIds | None:
    return CallIds() if position == 0 else None
