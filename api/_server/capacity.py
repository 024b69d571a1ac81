"""How much a server takes on. What is beyond that is refused at once, and never queued."""

from collections import Counter
from collections.abc import Hashable

from attrs import Attribute, field, frozen

from greenroom._http.errors import HttpError
from greenroom.effects._options import checked_count

# Below the runtime's own bound on a session's queue, at which a caller would wait for room.
_RUNS_PER_SESSION = 32


@frozen
class Ceiling:
    """At most `limit` things at once, for whoever `owner` names. None is the whole server."""

    things: str
    limit: int
    owner: Hashable = None
    owner_noun: str = "server"

    def refusal(self) -> HttpError:
        """A caller who is over their own share is told so, and the others go on."""
        status, code = (503, "overloaded") if self.owner is None else (429, "too_many_requests")
        problem = f"This {self.owner_noun} has its limit of {self.limit:,} {self.things}."
        return HttpError(status, code, f"{problem} Try again when some have ended.")


class Place:
    """Room under some ceilings, until it is left or its `with` block ends."""

    def __init__(self, taken: Counter[Ceiling], ceilings: list[Ceiling]) -> None:
        """Raises `HttpError` if any is reached."""
        for ceiling in ceilings:
            if taken[ceiling] >= ceiling.limit:
                raise ceiling.refusal()
        taken.update(ceilings)
        self._taken = taken
        self._ceilings = ceilings

    def leave(self) -> None:
        """Give the room back. Only the first call counts."""
        while self._ceilings:
            ceiling = self._ceilings.pop()
            self._taken[ceiling] -= 1
            if not self._taken[ceiling]:
                del self._taken[ceiling]

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        self.leave()


def _positive(_: object, option: "Attribute[int]", value: int) -> None:
    checked_count(option.name, value)


@frozen(kw_only=True)
class Capacity:
    """The limits of a server, and what is taken of them. The operator has no tenant's limit."""

    max_runs: int = field(validator=_positive)
    max_requests: int = field(validator=_positive)
    max_per_tenant: int = field(validator=_positive)
    max_body_bytes: int = field(validator=_positive)
    _taken: Counter[Ceiling] = field(factory=Counter, init=False)

    def for_request(self, tenant: str | None) -> Place:
        """Room for a request, until its reply is complete."""
        return Place(self._taken, self._ceilings("open requests", self.max_requests, tenant))

    def for_run(self, tenant: str | None, session_id: str) -> Place:
        """Room for a run, until it ends or awaits a person."""
        things = "unfinished runs"
        of_session = Ceiling(things, _RUNS_PER_SESSION, (tenant, session_id), "session")
        return Place(self._taken, [of_session, *self._ceilings(things, self.max_runs, tenant)])

    def _ceilings(self, things: str, limit: int, tenant: str | None) -> list[Ceiling]:
        own = [] if tenant is None else [Ceiling(things, self.max_per_tenant, tenant, "tenant")]
        return [*own, Ceiling(things, limit)]
