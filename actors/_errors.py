"""What the runtime raises."""

from greenroom.effects._errors import GreenroomError


class RuntimeClosed(GreenroomError):
    """The runtime has closed."""

    def __init__(self) -> None:
        super().__init__(
            "The runtime is closed. Use its sessions and runs inside `async with open_runtime()`; "
            "with a durable store, resume() in a new runtime picks up what was unfinished."
        )


class SessionBusy(GreenroomError):
    """A message with `if_busy="reject"` arrived during a run."""


class RunNotFound(GreenroomError):
    """There is no run with this id."""


class UnknownAgent(GreenroomError):
    """A stored run needs an agent that this runtime was not given."""


class RunNotCompleted(GreenroomError):
    """The output of a run that did not complete was read."""


class RunError(GreenroomError):
    """A run failed other than at its provider: in a callback, a tool server or its output."""


class AgentChanged(UnknownAgent):
    """A stored run has a pending call that its agent, as it is now, could not make."""


class Unloaded(GreenroomError):
    """A run has left this runtime's memory without ending. Its waiters follow it in the store."""
