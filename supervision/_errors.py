"""What goes wrong with actors."""


class ActorStopped(Exception):
    """The actor stopped or crashed, so it will not take this message or answer this request."""


class TooManyRestarts(Exception):
    """A supervisor used up its restarts and has stopped its children.

    `supervisor` and `child` are the names of the supervisor and of the child that ended last.
    That child's crash is the `__cause__`, which is None if a permanent child just returned.
    """

    def __init__(self, supervisor: str, child: str) -> None:
        super().__init__(supervisor, child)
        self.supervisor = supervisor
        self.child = child

    def __str__(self) -> str:
        return (
            f"Supervisor {self.supervisor!r} gave up: {self.child!r} ended "
            "when its RestartPolicy allowed no more restarts."
        )
