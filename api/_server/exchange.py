"""What a handler is given."""

from collections.abc import Mapping

from attrs import frozen
from starlette.requests import Request

from greenroom._http.errors import HttpError, invalid, refusing_bad_values
from greenroom._http.identity import Identity
from greenroom._server.runs import Runs
from greenroom.actors._agents.definition import Definition
from greenroom.actors._runtime.runtime import Runtime
from greenroom.actors._runtime.session import Session

KEY_HEADER = "Idempotency-Key"


@frozen(kw_only=True)
class Exchange:
    """A request that was let in, with its `body` and the `id` in its path, if it has them.

    `runtime` is as much of the runtime as the caller may see.
    """

    request: Request
    body: bytes
    id: str
    identity: Identity
    runtime: Runtime
    agents: Mapping[str, Definition]
    runs: Runs

    @property
    def key(self) -> str | None:
        """Its idempotency key, unchecked."""
        return self.request.headers.get(KEY_HEADER)

    def agent(self, name: str | None) -> Definition:
        """The served agent of this name, which may be left out if there is only one."""
        if name is None and len(self.agents) == 1:
            return next(iter(self.agents.values()))
        choice = f"Give one of: {', '.join(self.agents)}." if self.agents else "It has none."
        if name is None:
            raise invalid(f"The server needs an agent's name. {choice}")
        if name not in self.agents:
            raise HttpError(404, "agent_not_found", f"The server has no {name[:80]!r}. {choice}")
        return self.agents[name]

    def session(self, agent: str | None, id: str | None) -> Session[object]:
        """The caller's conversation with this `id`, or a new one."""
        with refusing_bad_values():
            return self.runtime.session(self.agent(agent), id=id)
