"""How work on stored sessions is refused."""

from greenroom.effects._errors import GreenroomError


class SessionNotFound(GreenroomError):
    """There is no session with this id."""


class SessionExists(GreenroomError):
    """A fork or an import would take the id of another session."""


class ImportRefused(GreenroomError):
    """An export cannot be imported, because of what is on `line`. Nothing of it was kept."""

    def __init__(self, line: int, why: str) -> None:
        super().__init__(f"Nothing was imported. Line {line}: {why}")
        self.line = line
