"""The typed error of a model call."""

from greenroom.effects._errors import GreenroomError
from greenroom.kernel import FailureKind

_TRANSIENT = frozenset(
    {FailureKind.RATE_LIMIT, FailureKind.SERVER, FailureKind.CONNECTION, FailureKind.TIMEOUT}
)


class ModelError(GreenroomError):
    """A model call failed.

    `kind` is `auth`, `rate_limit`, `overflow`, `bad_request`, `not_found`, `server`,
    `connection`, `timeout` or `internal`. `retry_after` is the pause in seconds that the
    provider asked for.
    """

    def __init__(
        self, message: str, *, kind: FailureKind | str = "server", retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.kind = FailureKind(kind)
        self.retry_after = retry_after

    @property
    def transient(self) -> bool:
        """Whether the same request may succeed later."""
        return self.kind in _TRANSIENT
