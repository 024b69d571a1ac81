"""The one reading of a URL, which serves both the check and the connection."""

from typing import Self

import httpx2
from attrs import frozen

from greenroom.effects._requests.hosts import PORTS, bracketed, canonical_host

MAX_URL_CHARACTERS = 16_384

DEFAULT_PORTS = {"http": 80, "https": 443}


@frozen
class Origin:
    """A scheme, a canonical host and a port."""

    scheme: str
    host: str
    port: int

    @property
    def authority(self) -> str:
        """As it is written in a Host header."""
        host = bracketed(self.host)
        return host if self.port == DEFAULT_PORTS[self.scheme] else f"{host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"


@frozen
class Url:
    """An http or https URL. `target` is its path and query, percent-encoded."""

    origin: Origin
    target: str
    fragment: str = ""

    @classmethod
    def parse(cls, text: str, *, base: "Url | None" = None) -> Self:
        """Read `text`, which may be relative if there is a `base`. Raises ValueError."""
        if not isinstance(text, str) or len(text) > MAX_URL_CHARACTERS:
            raise ValueError(f"A URL is a string of at most {MAX_URL_CHARACTERS:,} characters.")
        try:
            url = httpx2.URL(text) if base is None else httpx2.URL(str(base)).join(text)
        except (httpx2.InvalidURL, ValueError) as fault:
            raise ValueError(f"The URL is malformed ({fault}).") from None
        if url.scheme not in DEFAULT_PORTS:
            raise ValueError("The URL must start with http:// or https://.")
        if url.userinfo:
            raise ValueError("The URL may not hold a user name or a password.")
        port = DEFAULT_PORTS[url.scheme] if url.port is None else url.port
        if port not in PORTS:
            raise ValueError("The URL's port must be from 1 to 65535.")
        try:
            host = canonical_host(url.raw_host.decode("ascii"))
        except ValueError as fault:
            raise ValueError(f"The URL's host is malformed: {fault}.") from None
        fragment = str(url).partition("#")[2]
        return cls(Origin(url.scheme, host, port), url.raw_path.decode("ascii"), fragment)

    def __str__(self) -> str:
        return f"{self.origin}{self.target}" + (f"#{self.fragment}" if self.fragment else "")
