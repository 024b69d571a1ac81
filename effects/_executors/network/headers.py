"""Which headers a request may set, and those that the host adds to it."""

import re
from collections.abc import Iterator, Mapping

from greenroom.effects._executors.network.urls import Origin, Url
from greenroom.effects._outputs.outlet import Outlet

MAX_HEADER_BYTES = 32 * 1024

_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_VALUE = re.compile(r"[\t -~]*")
# These frame the message, or the client must understand the reply that they ask for.
_THE_CLIENTS_OWN = re.compile(
    "host|content-length|transfer-encoding|connection|keep-alive|upgrade|te|trailer|expect"
    "|accept-encoding|proxy-.*"
)
# With these a server acts on another method, host or path than the one that was judged.
_OVERRIDES = re.compile(
    "x-http-method(-override)?|x-method-override|forwarded|x-forwarded-.*|x-host"
    "|x-(original|rewrite)-url"
)
_NEVER_SECRET = re.compile("accept(-language)?|content-type|range|user-agent|.*-version")
_SHORTEST_SECRET = 8


def checked_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """Headers with lower-case names. Raises ValueError, whose text has no value in it."""
    if not isinstance(headers, Mapping):
        raise ValueError('Headers are a mapping, as in {"Accept": "application/json"}.')
    for name, value in headers.items():
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise ValueError("A header's name may hold only letters, digits and hyphens.")
        if not isinstance(value, str) or not _VALUE.fullmatch(value):
            raise ValueError(f"The header {name} must be a string of ASCII, on one line.")
        if _THE_CLIENTS_OWN.fullmatch(name.lower()):
            raise ValueError(f"The header {name} is set by the client. Leave it out.")
    if sum(len(name) + len(value) for name, value in headers.items()) > MAX_HEADER_BYTES:
        raise ValueError(f"The headers are over the limit of {MAX_HEADER_BYTES:,} bytes.")
    return {name.lower(): value.strip() for name, value in headers.items()}


def refuse_overrides(headers: Mapping[str, str]) -> None:
    """Raise ValueError for a header that would disguise what a request does."""
    for name in headers:
        # Some servers read an underscore as a hyphen.
        if _OVERRIDES.fullmatch(name.lower().replace("_", "-")):
            raise ValueError(f"The header {name} is not allowed. Give the real method and URL.")


def without_secrets(headers: Mapping[str, str]) -> dict[str, str]:
    """Those of some checked headers that any origin may see."""
    return {name: value for name, value in headers.items() if _NEVER_SECRET.fullmatch(name)}


class Credentials:
    """The host's headers for each origin. `outlet` takes them out of what a server sends back."""

    def __init__(self, by_host: Mapping[str, Mapping[str, str]]) -> None:
        if not isinstance(by_host, Mapping) or not all(
            isinstance(headers, Mapping) for headers in by_host.values()
        ):
            raise ValueError(
                'Give headers for each host, as in {"api.example.com": {"X-Api-Key": key}}.'
            )
        self._by_origin = {_origin(host): checked_headers(each) for host, each in by_host.items()}
        self.outlet = Outlet(secrets=tuple(self._secrets()))

    @property
    def origins(self) -> tuple[Origin, ...]:
        """Those that have headers."""
        return tuple(self._by_origin)

    def headers_for(self, origin: Origin) -> Mapping[str, str]:
        """The headers for exactly this scheme, host and port."""
        return self._by_origin.get(origin, {})

    def _secrets(self) -> Iterator[str]:
        for headers in self._by_origin.values():
            for name in headers.keys() - without_secrets(headers).keys():
                # A server that quotes a token leaves out the "Bearer".
                spellings = (headers[name], headers[name].rpartition(" ")[2])
                yield from (each for each in spellings if len(each) >= _SHORTEST_SECRET)


def _origin(host: str) -> Origin:
    advice = 'A key of headers= is one host, as in "api.example.com" or "http://localhost:8080".'
    try:
        # Unless the host says otherwise, a key never travels in the clear.
        url = Url.parse(host if "://" in host else f"https://{host}")
    except (ValueError, TypeError):
        raise ValueError(advice) from None
    if url.target != "/":
        raise ValueError(advice)
    return url.origin
