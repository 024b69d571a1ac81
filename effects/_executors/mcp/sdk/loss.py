"""The end of a link, which any of its parts may be the first to notice."""

import trio


class Loss:
    """Once declared, it has a `reason`, which follows the server's name, and `scope` is cancelled.

    `last_words` are the end of what a server's process wrote besides its messages.
    """

    def __init__(self) -> None:
        self.reason = ""
        self.last_words = ""
        self.scope = trio.CancelScope()

    def declare(self, reason: str) -> None:
        """The first reason stands."""
        self.reason = self.reason or reason
        self.scope.cancel()
