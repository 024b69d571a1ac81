"""How a connection fails."""

from greenroom.effects._errors import GreenroomError


class Unreachable(GreenroomError):
    """A server cannot be used. The text follows its name, as in "exited with status 1."."""


class Unsent(GreenroomError):
    """The connection was lost before a job had any effect, so the next one may take the job."""
