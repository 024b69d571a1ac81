"""Where a model is served, and the credentials that open it."""

import json
import os
import re
from base64 import b64encode
from collections.abc import Mapping
from typing import Self
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlsplit

from attrs import field, frozen

# Anything shorter, such as the "x" given to a local server, is also a part of ordinary words.
_SHORTEST_DISTINCTIVE_SECRET = 8


@frozen(kw_only=True)
class Vendor:
    """A protocol's own server, and the environment variables that its users know."""

    url: str
    url_variable: str
    key_variable: str


@frozen(kw_only=True)
class Endpoint:
    """A server. `url` is safe to show: whatever may be secret is kept apart from it."""

    vendor: Vendor
    url: str
    key: str = field(repr=False)
    login: str = field(repr=False)
    """The `user:password` written in the URL, if any."""
    query: str = field(repr=False)
    headers: Mapping[str, str] = field(factory=dict, repr=False)
    """The host's own headers, any of which may hold a key."""

    @classmethod
    def resolve(cls, vendor: Vendor, *, base_url: str | None, api_key: str | None) -> Self:
        """Take each setting from its argument, or else the environment. Raises ValueError."""
        if base_url is None:
            written = os.environ.get(vendor.url_variable, "").strip() or vendor.url
            parts = _checked_url(vendor.url_variable, written)
        else:
            parts = _checked_url("base_url", base_url)
        if api_key is None:
            key = _checked_key(vendor.key_variable, os.environ.get(vendor.key_variable, ""))
        else:
            key = _checked_key("api_key", api_key)
        login, _, host = parts.netloc.rpartition("@")
        return cls(
            vendor=vendor,
            url=f"{parts.scheme}://{host.lower()}{parts.path.rstrip('/')}",
            key=key,
            login=login and f"{unquote(parts.username or '')}:{unquote(parts.password or '')}",
            query=parts.query,
        )

    def url_of(self, path: str) -> str:
        """The address to request for `path`. It may hold secrets."""
        return f"{self.url}{path}?{self.query}" if self.query else f"{self.url}{path}"

    @property
    def is_vendors_own(self) -> bool:
        """Whether this is the protocol's own server, whose rules are known."""
        return self.url == self.vendor.url

    @property
    def basic_token(self) -> str:
        """The login as HTTP Basic authentication sends it; empty if there is none."""
        return b64encode(self.login.encode()).decode()

    def redact(self, text: str) -> str:
        """`text` without the credentials, which servers like to quote in their errors."""
        user, _, password = self.login.partition(":")
        secrets = [self.key, password or user, self.basic_token]
        secrets += [value for _, value in parse_qsl(self.query)]
        secrets += [value.removeprefix("Bearer ") for value in self.headers.values()]
        spellings = {
            spelling
            for secret in secrets
            if secret
            for spelling in (secret, quote(secret, safe=""), json.dumps(secret)[1:-1])
        }
        for spelling in sorted(spellings, key=len, reverse=True):
            pattern = re.escape(spelling)
            if len(spelling) < _SHORTEST_DISTINCTIVE_SECRET:
                pattern = rf"(?<!\w){pattern}(?!\w)"
            text = re.sub(pattern, "***", text)
        return text


def _checked_url(source: str, url: object) -> SplitResult:
    if isinstance(url, str) and (parts := _split_http_url(url.strip())):
        return parts
    # The value is not quoted, since it may hold a password.
    raise ValueError(
        f"{source} is not a usable URL: give http:// or https://, a host, and any port and path, "
        "as in http://localhost:8080/v1."
    )


def _split_http_url(url: str) -> SplitResult | None:
    if not url.isprintable() or " " in url:
        return None
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna")
        usable = parts.port != 0 and re.fullmatch(rb"[\w.:%-]+", host)
    except ValueError:
        return None
    return parts if usable and parts.scheme in ("http", "https") else None


def _checked_key(source: str, key: object) -> str:
    if isinstance(key, str) and re.fullmatch(r"[ -~]*", key.strip()):
        return key.strip()
    raise ValueError(f"{source} is not a usable key: give one line of plain ASCII text.")
