"""Which requests come in: by their Host, their Origin and their credentials."""

import hmac
import inspect
import ipaddress
import re
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeAlias

import anyio
import trio
from attrs import evolve
from starlette.exceptions import HTTPException
from starlette.requests import Request

from greenroom._http.errors import HttpError, refusing_bad_values
from greenroom._http.identity import Identity
from greenroom._http.waiting import in_thread

Authenticate: TypeAlias = Callable[[Request], Awaitable[Identity | None] | Identity | None]

TENANT_HEADER = "X-Greenroom-Tenant"

_AUTHENTICATE_SECONDS = 30
_THREADS = 40

_HOST = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9._-]+))(?P<port>:[0-9]+)?")
_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://(?P<host>[^/*\s]+)")


class Gate:
    """Without `authenticate`, callers on this machine are the operator and others are refused.

    `hosts` are the names, besides `localhost`, under which it may be reached, or `*` for any.
    `origins` are the sites, besides its own, whose pages may call it.
    """

    def __init__(
        self,
        authenticate: Authenticate | None = None,
        *,
        hosts: Iterable[str] = (),
        origins: Iterable[str] = (),
    ) -> None:
        if authenticate is not None and not callable(authenticate):
            raise TypeError("authenticate= takes a function fn(request) that gives an Identity.")
        if isinstance(hosts, str) or isinstance(origins, str):
            raise TypeError("hosts= and origins= each take a list of strings, not one string.")
        self.authenticate = authenticate
        self.hosts = frozenset(map(_checked_host, hosts))
        self.origins = frozenset(map(_checked_origin, origins))
        # Its own, so that a sign-in service that hangs takes no thread from anything else.
        self._threads = trio.CapacityLimiter(_THREADS)

    async def admit(self, request: Request) -> Identity:
        """Check the site, then say who calls. Raises `HttpError`."""
        self.check_site(request)
        if (identity := await self._identify(request)) is None:
            message = "The credentials are missing or wrong. Check the Authorization header."
            raise HttpError(401, "unauthenticated", message, headers={"WWW-Authenticate": "Bearer"})
        return _acting_for(request.headers.get(TENANT_HEADER), identity)

    def check_site(self, request: Request) -> None:
        """Refuse what a page of another site has made a browser send. Raises `HttpError`."""
        host = request.headers.get("host", "").lower()
        if not self._answers_to(host):
            fix = "Add its name to hosts= or --allow-host."
            raise HttpError(403, "host_not_allowed", f"The Host {host!r} is not allowed. {fix}")
        origin = request.headers.get("origin")
        if origin is not None and not self._trusts(origin.lower(), host):
            message = f"The Origin {origin!r} is not allowed. Add it to origins= or --allow-origin."
            raise HttpError(403, "origin_not_allowed", message)

    async def _identify(self, request: Request) -> Identity | None:
        if self.authenticate is None:
            return Identity.operator() if _is_local(request) else None
        with anyio.move_on_after(_AUTHENTICATE_SECONDS):
            return await _ask(self.authenticate, request, self._threads)
        problem = f"The server's authenticate gave no answer in {_AUTHENTICATE_SECONDS} seconds."
        raise HttpError(503, "overloaded", f"{problem} Try again later.")

    def _answers_to(self, host: str) -> bool:
        if not (parts := _HOST.fullmatch(host)):
            return False
        name = parts["ipv6"] or parts["name"]
        # Another site can point a name of its own at this machine, but not an address.
        return name == "localhost" or _is_address(name) or bool(self.hosts & {name, "*"})

    def _trusts(self, origin: str, host: str) -> bool:
        parts = _ORIGIN.fullmatch(origin)
        return origin in self.origins or (parts is not None and parts["host"] == host)


def bearer_token(token: str) -> Authenticate:
    """An `authenticate` for which whoever sends this token is the operator."""
    if not re.fullmatch(r"[!-~]+", token):
        raise ValueError("A token is one or more ASCII characters, without spaces.")

    async def authenticate(request: Request) -> Identity | None:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        matches = hmac.compare_digest(given.strip().encode(), token.encode())
        return Identity.operator() if matches and scheme.lower() == "bearer" else None

    return authenticate


def check_may_approve(identity: Identity) -> None:
    """Raise `HttpError` for a caller who may not answer approval requests."""
    if not identity.may_approve:
        message = "This caller may not see or answer approval requests. Ask someone who may."
        raise HttpError(403, "not_an_approver", message)


def is_loopback(host: str) -> bool:
    """Whether only this machine can reach, or come from, that address."""
    return host == "localhost" or (_is_address(host) and ipaddress.ip_address(host).is_loopback)


async def _ask(
    authenticate: Authenticate, request: Request, threads: trio.CapacityLimiter
) -> Identity | None:
    try:
        if inspect.iscoroutinefunction(authenticate):
            answer = await authenticate(request)
        else:
            # In a tuple, because trio refuses to bring a bare coroutine back from a thread.
            (answer,) = await in_thread(lambda: (authenticate(request),), threads)
            if inspect.isawaitable(answer):
                answer = await answer
    except HTTPException as refusal:
        status, headers = refusal.status_code, refusal.headers
        code = "unauthenticated" if status == 401 else "refused"
        raise HttpError(status, code, str(refusal.detail), headers=headers) from None
    if answer is None or isinstance(answer, Identity):
        return answer
    raise TypeError(f"authenticate gave a {type(answer).__name__}. Return an Identity or None.")


def _acting_for(tenant: str | None, identity: Identity) -> Identity:
    """An operator may act for any tenant, and then sees no other."""
    if tenant is None:
        return identity
    with refusing_bad_values():
        tenant = tenant.encode("latin-1").decode()
        if identity.tenant in (None, tenant):
            return evolve(identity, tenant=tenant)
    message = f"Only an operator may act for another tenant. Leave out {TENANT_HEADER}."
    raise HttpError(403, "not_an_operator", message)


def _is_local(request: Request) -> bool:
    relayed = "forwarded" in request.headers or "x-forwarded-for" in request.headers
    return request.client is not None and is_loopback(request.client.host) and not relayed


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _checked_host(host: str) -> str:
    parts = _HOST.fullmatch(host.lower())
    if host != "*" and (parts is None or parts["port"]):
        raise ValueError(f"{host!r} is not a host's name. Write it as in api.example.com.")
    return host.lower()


def _checked_origin(origin: str) -> str:
    if not _ORIGIN.fullmatch(origin.lower()):
        raise ValueError(f"{origin!r} is not an origin. Write it as in https://app.example.com.")
    return origin.lower()
