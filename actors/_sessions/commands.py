"""Commands for a session, on their way from its inbox to its journal."""

from greenroom.kernel import Command

# Far more than an inbox holds, so that no read of it, however stale, brings one back.
_KEYS_REMEMBERED = 4096


class Commands:
    """Each is taken once, however often the inbox is read before the store has consumed it."""

    def __init__(self) -> None:
        self.waiting: dict[str, Command] = {}
        self._known: dict[str, None] = {}
        self._taken: list[str] = []

    def offer(self, key: str, command: Command) -> None:
        """Keep a command, unless it is known."""
        if key not in self._known:
            self._known[key] = None
            self.waiting[key] = command
        if len(self._known) > _KEYS_REMEMBERED:
            del self._known[next(iter(self._known))]

    def take(self) -> list[Command]:
        """Those that wait, which the caller must step."""
        waiting, self.waiting = self.waiting, {}
        self._taken += waiting
        return list(waiting.values())

    def take_keys(self) -> tuple[str, ...]:
        """The keys of those that were stepped since the last time, for the append that has them."""
        taken, self._taken = self._taken, []
        return tuple(taken)
