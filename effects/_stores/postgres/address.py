"""Where a server is. Its URL may hold a password, so no part of a bad one is ever quoted."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import psycopg
from attrs import field, frozen
from psycopg.conninfo import conninfo_to_dict

from greenroom.effects._stores.errors import StoreError

# A URL may set these otherwise. They notice within ten seconds that the network has gone silent.
_DEFAULTS = {
    "application_name": "greenroom",
    "connect_timeout": 5,
    "keepalives": 1,
    "keepalives_idle": 4,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}
# libpq would take a piece of such a password for a host or a database, which its errors quote.
_MISPLACED_AT = re.compile(r"[@/?].*@|\x00", re.DOTALL)


@frozen
class Address:
    """The `parameters` of a connection, and a `name` for it that is safe to show."""

    name: str
    parameters: Mapping[str, Any] = field(repr=False)

    def __str__(self) -> str:
        return self.name


def parse(url: str) -> Address:
    """The address in a libpq URL. Raises `StoreError`."""
    given = None
    if not _MISPLACED_AT.search(url.partition("://")[2]):
        with suppress(psycopg.Error, UnicodeError):
            given = conninfo_to_dict(url)
    if given is None:
        raise StoreError(
            "The PostgreSQL URL cannot be read. Write postgresql://user:password@host:5432/database"
            ", with any @, /, ? or % in a name or password percent-encoded, and only libpq's own "
            "options after a ?."
        )
    port = f":{given['port']}" if str(given.get("port")).isdigit() else ""
    name = f"postgresql://{given.get('host', '')}{port}/{given.get('dbname', '')}"
    return Address(name, _DEFAULTS | given | {"client_encoding": "UTF8"})
