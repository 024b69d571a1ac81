"""Notes for a session's model, on their way from its inbox to its journal."""

from greenroom.kernel import PreloadHistory


class Notes:
    """Each is taken once, however often the inbox is read before the store has consumed it."""

    def __init__(self) -> None:
        self._known: set[str] = set()
        self._waiting: dict[str, PreloadHistory] = {}
        self._taken: list[str] = []

    def offer(self, key: str, note: PreloadHistory) -> None:
        """Keep a note, unless it is known."""
        if key not in self._known:
            self._known.add(key)
            self._waiting[key] = note

    def take(self) -> list[PreloadHistory]:
        """Those that wait, which the caller must step."""
        waiting, self._waiting = self._waiting, {}
        self._taken += waiting
        return list(waiting.values())

    def take_keys(self) -> tuple[str, ...]:
        """The keys of those that were stepped since the last time, for the append that has them."""
        taken, self._taken = self._taken, []
        return tuple(taken)
