"""What the shared statements need of a database. They mark their parameters with `?`."""

from collections.abc import Callable, Sequence
from typing import Any, Concatenate, ParamSpec, Protocol, TypeAlias, TypeVar

from greenroom.effects._stores.errors import StoreError

P = ParamSpec("P")
T = TypeVar("T")

Row: TypeAlias = Sequence[Any]


class Database(Protocol):
    """One transaction, in a thread."""

    format_query: str
    """A query for the version of the store's format."""
    latest_with_token: str
    """Ends a query of `memory_words`: the rows with the token in its parameter, latest first."""

    def query(self, sql: str, parameters: Row = ()) -> list[Row]:
        """The rows of a query."""

    def execute(self, statements: Sequence[tuple[str, Sequence[Row]]]) -> None:
        """Run each statement once for each of its rows of parameters, all in order."""

    def now_ms(self) -> int:
        """The time, on the one clock by which every process that uses the database agrees."""


class Connection(Protocol):
    """Runs transactions without blocking the loop. Those of all writers take turns."""

    async def run(
        self, work: Callable[Concatenate[Database, P], T], *args: P.args, **kw: P.kwargs
    ) -> T:
        """Call `work` in a transaction. Raises `StoreError`."""

    async def aclose(self) -> None:
        """Close, even in a cancelled task."""


def unstorable(error: Exception) -> StoreError:
    """The error for a value that the format cannot hold. It does not quote the value."""
    if isinstance(error, UnicodeEncodeError):
        reason = "text with a lone surrogate. Replace or remove that character"
    else:
        reason = f"this value ({type(error).__name__}: {error})"
    refusal = StoreError(f"The store cannot hold {reason}.")
    refusal.__cause__ = error
    return refusal


def marks(values: Sequence[object]) -> str:
    """A parameter for each value, as in `IN (...)`."""
    return ", ".join("?" * len(values))
