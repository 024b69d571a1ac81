"""Which headers a request may set, and those that the host adds to it."""

import re
from collections.abc import Mapping

from greenroom.effects._executors.keys import is_public_header, keys_in_headers
from greenroom.effects._executors.network.urls import Origin, Url
from greenroom.effects._executors.options import sendable_headers
from greenroom.effects._outputs.outlet import Outlet

MAX_HEADER_BYTES = 32 * 1024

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


def checked_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """Headers with lower-case names. Raises ValueError, whose text has no value in it."""
    headers = sendable_headers(headers)
    for name in headers:
        if _THE_CLIENTS_OWN.fullmatch(name.lower()):
            raise ValueError(f"The header {name} is set by the client. Leave it out.")
    if sum(len(name) + len(value) for name, value in headers.items()) > MAX_HEADER_BYTES:
        raise ValueError(f"The headers are over the limit of {MAX_HEADER_BYTES:,} bytes.")
    return {name.lower(): value for name, value in headers.items()}


def refuse_overrides(headers: Mapping[str, str]) -> None:
    """Raise ValueError for a header that would disguise what a request does."""
    for name in headers:
        # Some servers read an underscore as a hyphen.
        if _OVERRIDES.fullmatch(name.lower().replace("_", "-")):
            raise ValueError(f"The header {name} is not allowed. Give the real method and URL.")


def without_secrets(headers: Mapping[str, str]) -> dict[str, str]:
    """Those of some checked headers that any origin may see."""
    return {name: value for name, value in headers.items() if is_public_header(name)}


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
        pairs = (pair for headers in self._by_origin.values() for pair in headers.items())
        self.outlet = Outlet(secrets=keys_in_headers(pairs))

    @property
    def origins(self) -> tuple[Origin, ...]:
        """Those that have headers."""
        return tuple(self._by_origin)

    def headers_for(self, origin: Origin) -> Mapping[str, str]:
        """The headers for exactly this scheme, host and port."""
        return self._by_origin.get(origin, {})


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
