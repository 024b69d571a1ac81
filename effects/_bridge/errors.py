"""What can go wrong between the two libraries. A model may read these texts."""

from greenroom.effects._errors import GreenroomError


class WrongLibrary(GreenroomError):
    """Code that is written for asyncio ran on trio, or the reverse."""


class CutShort(GreenroomError):
    """The asyncio task of some user code was cancelled, and not by the runtime."""
