"""What PostgreSQL's errors mean to a caller."""

import psycopg

from greenroom.effects._stores.errors import StoreError, StoreUnavailable
from greenroom.effects._stores.postgres.address import Address

_UNREACHABLE = "Check that the server is up and can be reached."
# By SQLSTATE, or by the class that its first two characters name.
_PASSING = {
    "08": _UNREACHABLE,
    "25006": "Connect to a server that takes writes.",
    "25P03": "This process stalled in the middle of a write.",
    "25P04": "Raise the server's transaction_timeout.",
    "40": "Try again.",
    "53": "Give the server more memory or connections.",
    "53100": "Free some space on the server's disk.",
    "55P03": "Another connection holds its lock: end that transaction, or try again.",
    "57": _UNREACHABLE,
    "58": "Check the server's disk.",
}
_LASTING = {
    "42501": "Grant this user CREATE on the database, or make it the owner of schema greenroom.",
    "54": "Use a shorter key or id.",
    "XX": "Restore it from a backup.",
}
# A failure to connect has no SQLSTATE. In another language these are only retried for longer.
_TURNED_AWAY = ("authentication failed", "no password", "does not exist", "pg_hba.conf", "invalid")


def store_error(error: psycopg.Error, address: Address) -> StoreError:
    """The error to raise for `error`: `StoreUnavailable` if trying again may help."""
    state = error.sqlstate or ("08" if isinstance(error, psycopg.OperationalError) else "")
    if fix := _PASSING.get(state) or _PASSING.get(state[:2]):
        return StoreUnavailable(f"The store {address} is unavailable: {_reason(error)}. {fix}")
    fix = _LASTING.get(state) or _LASTING.get(state[:2], "")
    return StoreError(f"The store {address} cannot be used: {_reason(error)}. {fix}".strip())


def first_connection_error(error: psycopg.Error, address: Address) -> StoreError:
    """As `store_error`, but a server that turns us away at the start will go on doing so."""
    if any(words in str(error) for words in _TURNED_AWAY):
        return StoreError(f"The store {address} cannot be used: {_reason(error)}. Check the URL.")
    return store_error(error, address)


def _reason(error: psycopg.Error) -> str:
    """The first line alone, since the details quote what was being stored."""
    return (error.diag.message_primary or str(error)).partition("\n")[0].rstrip(".")
