"""The executor of `Network` requests, and its tool."""

from collections.abc import Iterable, Mapping
from functools import partial

from attrs import evolve

from greenroom.effects._executors.errors import for_the_model
from greenroom.effects._executors.network.connection import Incoming, Outgoing
from greenroom.effects._executors.network.gate import Gate
from greenroom.effects._executors.network.headers import Credentials, checked_headers
from greenroom.effects._executors.network.pool import ConnectionPool
from greenroom.effects._executors.network.redirects import follow
from greenroom.effects._executors.network.report import report
from greenroom.effects._executors.network.requests import CHANGING_METHODS, METHODS, Method, Network
from greenroom.effects._executors.network.urls import Url
from greenroom.effects._executors.options import checked_ask_before
from greenroom.effects._executors.pages import page_bytes
from greenroom.effects._harness.executor import EffectExecutor, Work
from greenroom.effects._harness.rulings import Assessment
from greenroom.effects._options import checked_count
from greenroom.effects._outputs.outlet import Outlet
from greenroom.effects._outputs.output import ToolOutput
from greenroom.effects._requests.confinement import Confinement
from greenroom.effects._requests.hosts import NetworkSetting
from greenroom.effects._seconds import checked_timeout
from greenroom.effects._tools.contract import tool
from greenroom.effects._tools.errors import ToolError
from greenroom.effects._tools.terms import Annotations
from greenroom.kernel import Risk

_MOST_BYTES = 64 * 1024 * 1024
_DEFAULT_HEADERS = {"user-agent": "greenroom", "accept": "*/*", "accept-encoding": "gzip"}


@tool(annotations=Annotations(title="Fetch a URL", open_world=True))
async def fetch(
    url: str,
    method: Method = "GET",
    headers: dict[str, str] | None = None,
    body: str | None = None,
) -> Network:
    """Make an HTTP request, and get the status, the main headers and the body.

    Redirects are followed, and no cookies are kept. Only some hosts may be allowed.

    Args:
        url: Starts with https:// or http://.
        headers: Such as Accept or Content-Type. Keys that are known for a host are added for you.
        body: Text to send, with its Content-Type in the headers.
    """
    with for_the_model():
        return Network(url, method=method, headers=headers or {}, body=body)


class HttpClient(EffectExecutor):
    """Performs `Network` requests, and offers a model the tool `fetch`.

    Args:
        allow: A list of hosts, or "allow" for the whole public internet. It holds for redirects.
        allow_private: Whether hosts that `allow` does not list by name may have loopback,
            private or link-local addresses.
        headers: Headers for each host, such as keys. They go only to that host, over https unless
            it is written with "http://", and are never stored or shown.
        ask_before: The methods whose risk is high, so that they wait for approval.
        max_bytes: The most that is read of a body, before and after decompression.
        timeout: The most seconds for a request with all its redirects.
    """

    kinds = (Network,)
    tools = (fetch,)

    def __init__(
        self,
        *,
        allow: NetworkSetting,
        allow_private: bool = False,
        headers: Mapping[str, Mapping[str, str]] | None = None,
        ask_before: Iterable[Method] = CHANGING_METHODS,
        max_bytes: int = 2 * 1024 * 1024,
        timeout: float = 30.0,
    ) -> None:
        self._gate = Gate.of(allow, allow_private)
        self._credentials = Credentials({} if headers is None else headers)
        self._ask_before = checked_ask_before(ask_before, METHODS)
        self._max_bytes = checked_count("max_bytes", max_bytes, most=_MOST_BYTES)
        self.confinement = Confinement(network=self._gate.hosts)
        self.timeout = checked_timeout("timeout", timeout)
        for origin in self._credentials.origins:
            if not self._gate.hosts.allows(origin.host, origin.port):
                raise ValueError(f"There are headers for {origin}. Add its host to allow=.")

    def __repr__(self) -> str:
        return f"<HttpClient: {self._gate.hosts}>"

    def assess(self, request: Network, confinement: Confinement) -> Assessment:
        """The method decides the risk, and the lists whether it may run at all."""
        risk = Risk.HIGH if request.method in self._ask_before else Risk.MEDIUM
        return Assessment(risk, self._gate.narrowed(confinement.network).ruling_on(request.url))

    async def perform(self, request: Network, work: Work) -> ToolOutput:
        """Any response is a success, whatever its status."""
        url = Url.parse(request.url)
        headers = {**checked_headers(request.headers), **self._credentials.headers_for(url.origin)}
        first = Outgoing(request.method, url, headers, (request.body or "").encode())
        secrets = (*self._credentials.outlet.secrets, *work.outlet.secrets)
        outlet = Outlet(secrets=secrets, text_bytes=page_bytes(work.outlet))
        try:
            arrival = await follow(first, partial(self._send, work))
        except ToolError as error:
            # It may quote a location, into which a server has copied a key.
            error.args = (outlet.redact(str(error)),)
            raise
        return await work.host.call_blocking(partial(report, arrival, self._max_bytes, outlet))

    async def _send(self, work: Work, request: Outgoing) -> Incoming:
        pool = work.backend(ConnectionPool, partial(ConnectionPool, work.host))
        return await pool.send(
            evolve(request, headers={**_DEFAULT_HEADERS, **request.headers}),
            self._gate.narrowed(work.confinement.network),
            tenant=work.context.tenant,
            max_bytes=self._max_bytes,
        )
